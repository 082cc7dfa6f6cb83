/* streamsan ctest-run WORKSPACE -- CTEST...: runs ctest, then sums up what its tests found. */
#include "src/cli/ctest/ctest.h"

#include "src/cli/base.h"
#include "src/cli/commands.h"
#include "src/cli/conclude.h"
#include "src/cli/files.h"
#include "src/cli/formats/present.h"
#include "src/cli/logs/log_reader.h"
#include "src/support/escape.h"
#include "src/support/file.h"

#include <dirent.h>
#include <inttypes.h>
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
static void mark_failed_tests(json_t *by_name, const char *workspace)
{
    struct text list = {0};
    char *path = workspace_path(workspace, "run/Testing/Temporary/LastTestsFailed.log");
    file_read(path, SIZE_MAX, &list);
    for (char *rest = list.bytes, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        json_t *name = json_text(line);
        add_unfinished(by_name, json_string_value(name), "it did not start, or did not finish");
        if (line)
            json_object_set_new(json_object_get(by_name, json_string_value(name)), "failed",
                                json_true());
        json_decref(name);
    }
    free(path);
    text_free(&list);
}

/* An exit status does not tell a failure from a skip, or from a pass by regular expression. */
static void adopt_ctest_verdicts(json_t *by_name, const char *workspace, int ctest_status)
{
    enum { CTEST_TESTS_FAILED = 8 };
    if (ctest_status != 0 && ctest_status != CTEST_TESTS_FAILED)
        return;
    const char *name;
    json_t *outcome;
    json_object_foreach(by_name, name, outcome) json_object_set_new(
        outcome, "failed", json_boolean(member_is_true(outcome, "failed_by_checker")));
    if (ctest_status == CTEST_TESTS_FAILED)
        mark_failed_tests(by_name, workspace);
}

static int compare_names(const void *first, const void *second)
{
    return strverscmp(member_string(*(json_t *const *)first, "name"),
                      member_string(*(json_t *const *)second, "name"));
}

/* Every test that ran, by name. One that ctest killed has left only its logs. */
static json_t *collect_tests(const struct results *results, const char *workspace, int ctest_status)
{
    json_t *by_name = must(json_object());
    read_outcomes(by_name, workspace);
    for (size_t i = 0; i < results->process_count; i++)
        add_unfinished(by_name, results->processes[i].label, "it did not finish");
    adopt_ctest_verdicts(by_name, workspace, ctest_status);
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

/* Adds the test's counts to its outcome, and lists it if there is anything to say. */
static bool list_test(struct text *out, const struct results *results, json_t *test)
{
    struct selection own = {.label = member_string(test, "name"), .mode = STREAM_MODE_NONE};
    struct totals totals = results_totals(results, &own);
    json_object_set_new(test, "summary", totals_json(&totals));
    if (!totals.errors && !totals.warnings && !member_is_true(test, "failed_by_checker"))
        return false;
    text_puts(out, "  ");
    escape_text(out, own.label);
    text_printf(out, ": %" PRIu64 " error%s, %" PRIu64 " warning%s", totals.errors,
                plural(totals.errors, "s"), totals.warnings, plural(totals.warnings, "s"));
    if (member_string(test, "message")) {
        text_puts(out, "; ");
        escape_text(out, member_string(test, "message"));
    }
    text_puts(out, "\n");
    for (size_t i = 0; i < results->entry_count; i++) {
        if (entry_count(results, &results->entries[i], &own)) {
            text_puts(out, "      ");
            describe_entry(out, &results->entries[i]);
            text_puts(out, "\n");
        }
    }
    return true;
}

static void present_tests(const struct invocation *invocation, json_t *tests)
{
    struct text list = {0};
    size_t listed = 0;
    size_t count = json_array_size(tests);
    for (size_t i = 0; i < count; i++)
        listed += list_test(&list, &invocation->results, json_array_get(tests, i));
    const char *trouble = invocation->options.compare ? "findings or differences" : "findings";
    if (listed)
        say("%zu of %zu tests ha%s %s:", listed, count, listed == 1 ? "s" : "ve", trouble);
    else if (!invocation->options.quiet)
        say("%zu test%s ran under the checker, with no %s", count, plural(count, "s"), trouble);
    show(&list);
}

/* Most of them use no CUDA, but one that clears its environment looks the same. */
static void note_unseen_tests(const struct invocation *invocation, const json_t *tests)
{
    size_t unseen = 0, count = json_array_size(tests);
    for (size_t i = 0; i < count; i++)
        unseen += !member_count(json_object_get(json_array_get(tests, i), "summary"), "calls");
    if (unseen && invocation->results.process_count)
        note(&invocation->options, "no CUDA call was seen in %zu of %zu tests", unseen, count);
}

static void note_unpaired_tests(const struct options *options, const char *workspace)
{
    json_t *listings[STREAM_MODE_COUNT] = {listing_load(workspace, STREAM_MODE_LEGACY),
                                           listing_load(workspace, STREAM_MODE_PER_THREAD)};
    for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT; mode++) {
        const json_t *others =
            listings[mode == STREAM_MODE_LEGACY ? STREAM_MODE_PER_THREAD : STREAM_MODE_LEGACY];
        for (size_t i = 0; i < json_array_size(listings[mode]); i++) {
            const char *name = member_string(json_array_get(listings[mode], i), "name");
            if (name && !listing_find(others, name))
                note(options, "the test %s is only in the %s tree, so it was not compared", name,
                     stream_mode_name(mode));
        }
    }
    json_decref(listings[STREAM_MODE_LEGACY]);
    json_decref(listings[STREAM_MODE_PER_THREAD]);
}

static bool any_failed_by_checker(const json_t *tests)
{
    for (size_t i = 0; i < json_array_size(tests); i++)
        if (member_is_true(json_array_get(tests, i), "failed_by_checker"))
            return true;
    return false;
}

static struct ending run_ctest(const struct invocation *invocation)
{
    struct ending ending =
        child_run(&(struct command){.words = invocation->operands}, SAME_PLUMBING);
    int interruption = launcher_interruption();
    return interruption ? ending_by_signal(interruption) : ending;
}

void command_ctest_run(char *const *words)
{
    static struct invocation invocation;
    /* The folder is removed at the end, so it must be one that the script made. */
    if (!words[0] || !starts_with(basename(words[0]), "streamsan-ctest.") || !words[1] ||
        strcmp(words[1], "--") != 0 || !words[2])
        die("this step is for streamsan-ctest to run");
    const char *workspace = words[0];
    workspace_configure(&invocation, workspace, words + 1);
    invocation.private_folder = words[0];
    struct ending ctest = run_ctest(&invocation);
    const struct options *options = &invocation.options;
    /* The run id is this run's own, and each test has passed its logs on already. */
    invocation.nested = invocation.outer_logs != NULL;
    invocation.outer_logs = NULL;
    invocation.results.across_builds = options->compare;
    results_read_run(&invocation.results, options->log_dir,
                     invocation.temporary_logs ? NULL : options->run);
    json_t *tests = collect_tests(&invocation.results, workspace, ctest.status);

    present_findings(&invocation.results, NULL);
    present_notes(&invocation);
    present_problems(&invocation);
    if (options->legacy)
        note_unpaired_tests(options, workspace);
    present_whole_run(&invocation);
    present_tests(&invocation, tests);
    note_unseen_tests(&invocation, tests);
    present_totals(&invocation);

    bool fails = lacks_cuda(&invocation) || any_failed_by_checker(tests);
    struct conclusion conclusion = {.tests = tests, .per_test = true};
    conclude(&invocation, &conclusion, final_ending(&invocation, ctest, fails));
}
