/* What became of each test: the outcomes that our wrappers left, checked against ctest's records.
 */
#include "src/cli/ctest/ctest.h"

#include "src/cli/base.h"
#include "src/cli/formats/outputs.h"
#include "src/cli/logs/log_reader.h"
#include "src/support/file.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* A test that ran more than once is listed by its worst run. */
static void add_outcome(json_t *by_name, json_t *outcome)
{
    const char *name = member_string(outcome, "name");
    const json_t *earlier = name ? json_object_get(by_name, name) : NULL;
    if (name && !member_is_true(earlier, "failed_by_checker") &&
        (!earlier || member_is_true(outcome, "failed")))
        json_object_set(by_name, name, outcome);
    json_decref(outcome);
}

static void read_outcomes(json_t *by_name, const char *workspace)
{
    char *folder = workspace_path(workspace, "outcomes");
    struct dirent **names = NULL;
    int count = scandir(folder, &names, NULL, NULL);
    for (int i = 0; i < count; i++) {
        char *path = workspace_path(folder, names[i]->d_name);
        if (names[i]->d_name[0] != '.')
            add_outcome(by_name, json_load_file(path, 0, NULL));
        free(path);
        free(names[i]);
    }
    free(names);
    free(folder);
}

static void add_unfinished(json_t *by_name, const char *name, const char *message)
{
    if (name && !json_object_get(by_name, name))
        add_outcome(by_name, test_result(name, true, message));
}

/* ctest lists them as NUMBER:NAME. */
static void mark_failed_tests(json_t *by_name, const char *workspace, const json_t *has_logs)
{
    struct text list = {0};
    char *path = workspace_path(workspace, "run/Testing/Temporary/LastTestsFailed.log");
    file_read(path, SIZE_MAX, &list);
    for (char *rest = list.bytes, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        json_t *name = json_text(line);
        add_unfinished(by_name, json_string_value(name),
                       json_object_get(has_logs, json_string_value(name))
                           ? "it did not finish"
                           : "it did not start, or did not finish");
        if (line)
            json_object_set_new(json_object_get(by_name, json_string_value(name)), "failed",
                                json_true());
        json_decref(name);
    }
    free(path);
    text_free(&list);
}

/* One test's part of ctest's LastTest.log. */
struct logged_test {
    char *name; /* NULL between tests */
    bool started, skipped_by_output;
};

static void judge_logged_test(json_t *by_name, const struct logged_test *test,
                              struct results *results)
{
    json_t *name = json_text(test->name);
    json_t *outcome = json_object_get(by_name, json_string_value(name));
    json_decref(name);
    if (!outcome && test->started) {
        results_add_problem(results, "the test %s ran without the checker, or left no outcome",
                            test->name);
        add_outcome(by_name, test_result(test->name, true, "it was not checked"));
    } else if (!outcome) {
        outcome = test_result(test->name, false, "it is disabled");
        json_object_set_new(outcome, "failed_by_checker", json_false());
        json_object_set_new(outcome, "skipped", json_true());
        add_outcome(by_name, outcome);
    } else if (test->skipped_by_output) {
        json_object_set_new(outcome, "skipped", json_true());
    }
}

/* What follows in a line like `"NAME" start time: ...`, or NULL if it is another line. */
static const char *after_field(const char *line, const char *name, const char *field)
{
    char *start = string_printf("\"%s\" %s:", name, field);
    const char *rest = starts_with(line, start) ? line + strlen(start) : NULL;
    free(start);
    return rest;
}

/* A test's part runs from "N/M Testing: NAME" to its end time, and holds the test's own output. */
static void read_ctest_log(json_t *by_name, const char *workspace, struct results *results)
{
    char *path = workspace_path(workspace, "run/Testing/Temporary/LastTest.log");
    FILE *log = fopen(path, "re");
    free(path);
    if (!log)
        return;
    struct logged_test test = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, log) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *rest = line + strspn(line, "0123456789/");
        if (!test.name) {
            if (isdigit((unsigned char)*line) && starts_with(rest, " Testing: "))
                test = (struct logged_test){.name = must(strdup(strchr(rest, ':') + 2))};
        } else if (starts_with(line, "Skip regular expression found")) {
            test.skipped_by_output = true;
        } else if (ends_with(line, "<end of output>")) {
            test.skipped_by_output = false;
        } else if (*line == '"' && (rest = after_field(line, test.name, "start time"))) {
            test.started |= rest[strspn(rest, " ")] != '\0';
        } else if (*line == '"' && after_field(line, test.name, "end time")) {
            judge_logged_test(by_name, &test, results);
            free(test.name);
            test.name = NULL;
        }
    }
    free(test.name);
    free(line);
    fclose(log);
}

/* An exit status does not tell a failure from a skip, or from a pass by regular expression. */
static void adopt_ctest_verdicts(json_t *by_name, const char *workspace, int ctest_status,
                                 const json_t *has_logs)
{
    enum { CTEST_TESTS_FAILED = 8 };
    if (ctest_status != 0 && ctest_status != CTEST_TESTS_FAILED)
        return;
    const char *name;
    json_t *outcome;
    json_object_foreach(by_name, name, outcome) json_object_set_new(
        outcome, "failed", json_boolean(member_is_true(outcome, "failed_by_checker")));
    if (ctest_status == CTEST_TESTS_FAILED)
        mark_failed_tests(by_name, workspace, has_logs);
}

static int compare_names(const void *first, const void *second)
{
    return strverscmp(member_string(*(json_t *const *)first, "name"),
                      member_string(*(json_t *const *)second, "name"));
}

json_t *outcomes_collect(struct results *results, const char *workspace, int ctest_status)
{
    json_t *by_name = must(json_object());
    read_outcomes(by_name, workspace);
    json_t *has_logs = must(json_object());
    for (size_t i = 0; i < results->process_count; i++)
        if (results->processes[i].label)
            counts_add(&has_logs, results->processes[i].label, 1);
    adopt_ctest_verdicts(by_name, workspace, ctest_status, has_logs);
    read_ctest_log(by_name, workspace, results);
    /* A test that was interrupted is in neither of ctest's records. */
    for (size_t i = 0; ctest_status != 0 && i < results->process_count; i++)
        add_unfinished(by_name, results->processes[i].label, "it did not finish");
    json_decref(has_logs);
    json_t **sorted = NULL;
    size_t count = 0;
    const char *name;
    json_t *outcome;
    json_object_foreach(by_name, name, outcome) * APPEND(sorted, count) = outcome;
    if (count)
        qsort(sorted, count, sizeof *sorted, compare_names);
    json_t *tests = must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append(tests, sorted[i]);
    free(sorted);
    json_decref(by_name);
    return tests;
}
