/* streamsan ctest-run WORKSPACE -- CTEST...: runs ctest, then sums up what its tests found. */
#include "src/cli/ctest/ctest.h"

#include "src/cli/base.h"
#include "src/cli/commands.h"
#include "src/cli/compare/moved_stream.h"
#include "src/cli/conclude.h"
#include "src/cli/formats/present.h"
#include "src/cli/logs/log_reader.h"
#include "src/support/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *test_named(const json_t *tests, const char *name)
{
    for (size_t i = 0; name && i < json_array_size(tests); i++)
        if (strcmp(member_string(json_array_get(tests, i), "name"), name) == 0)
            return json_array_get(tests, i);
    return NULL;
}

static void fail_by_checker(json_t *test)
{
    if (!member_is_true(test, "failed"))
        json_object_set_new(test, "message", json_string("found after the test had ended"));
    json_object_set_new(test, "failed", json_true());
    json_object_set_new(test, "failed_by_checker", json_true());
}

/* A process can outlive its test, as a fixture's server does, and find something afterwards. It is
 * judged by its test's own --fail-on. Returns whether any finding fails the run. */
static bool judge_findings(json_t *tests, const struct invocation *invocation)
{
    const struct results *results = &invocation->results;
    bool any_fails = false;
    for (size_t i = 0; i < results->entry_count; i++) {
        const struct results_entry *entry = &results->entries[i];
        for (size_t j = 0; j < entry->occurrence_count; j++) {
            json_t *test =
                test_named(tests, results->processes[entry->occurrences[j].process].label);
            enum fail_on fail_on = json_object_get(test, OUTCOME_FAIL_ON)
                                       ? (enum fail_on)member_int(test, OUTCOME_FAIL_ON)
                                       : invocation->options.fail_on;
            bool fails = entry_fails(entry, fail_on);
            any_fails |= fails;
            if (fails && test)
                fail_by_checker(test);
        }
    }
    for (size_t i = 0; i < json_array_size(tests); i++)
        json_object_del(json_array_get(tests, i), OUTCOME_FAIL_ON);
    return any_fails;
}

/* With one of these, ctest prints something and reads no tests. */
static bool only_informs(char *const *words)
{
    static const char *const starts[] = {"--help",    "-help",    "-usage",
                                         "--version", "-version", "--list-presets"};
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (starts_with_any(*words, starts, COUNT_OF(starts)) || strcasecmp(*words, "-h") == 0)
            return true;
    return false;
}

/* An option or a preset that we do not know may have sent ctest to the real tree. */
static void check_that_tests_were_wrapped(struct results *results, const char *workspace)
{
    char *mark = workspace_path(workspace, "wrapped");
    if (access(mark, F_OK) != 0)
        results_add_problem(results,
                            "%s is missing: ctest did not read the wrapped tests, or a test "
                            "removed the folder",
                            mark);
    free(mark);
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

static bool is_disabled(const json_t *test)
{
    return member_is_true(test, "skipped") && !json_object_get(test, "exit_status");
}

static size_t count_started(const json_t *tests)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(tests); i++)
        count += !is_disabled(json_array_get(tests, i));
    return count;
}

static void present_tests(const struct invocation *invocation, json_t *tests)
{
    struct text list = {0};
    size_t listed = 0;
    size_t count = count_started(tests);
    for (size_t i = 0; i < json_array_size(tests); i++)
        listed += list_test(&list, &invocation->results, json_array_get(tests, i));
    const char *trouble = invocation->options.compare ? "findings or differences" : "findings";
    if (listed)
        say("%zu of %zu tests ha%s %s:", listed, count, listed == 1 ? "s" : "ve", trouble);
    else if (!invocation->options.quiet && !invocation->results.incomplete)
        say("%zu test%s ran under the checker, with no %s", count, plural(count, "s"), trouble);
    show(&list);
}

/* Most of them use no CUDA, but one that clears its environment looks the same. */
static void note_unseen_tests(const struct invocation *invocation, const json_t *tests)
{
    size_t unseen = 0, count = count_started(tests);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        unseen += !is_disabled(test) && !member_count(json_object_get(test, "summary"), "calls");
    }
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
    const struct options *options = &invocation.options;
    workspace_open_roll(&invocation, workspace);
    struct roll_call call = roll_call_begin(options, &invocation.results);
    struct ending ctest = run_ctest(&invocation);
    /* The run id is this run's own, and each test has passed its logs on already. */
    invocation.nested = invocation.outer_logs != NULL;
    invocation.outer_logs = NULL;
    invocation.results.across_builds = options->compare;
    invocation_collect(&invocation, &call, invocation.folder_per_run);
    moved_stream_excuse(&invocation.results);
    if (!ctest.status && !only_informs(invocation.operands))
        check_that_tests_were_wrapped(&invocation.results, workspace);
    json_t *tests = outcomes_collect(&invocation.results, workspace, ctest.status);
    bool findings_fail = judge_findings(tests, &invocation);

    present_findings(&invocation.results, NULL);
    present_notes(&invocation);
    present_problems(&invocation);
    if (options->legacy)
        note_unpaired_tests(options, workspace);
    present_whole_run(&invocation);
    present_tests(&invocation, tests);
    note_unseen_tests(&invocation, tests);
    present_totals(&invocation);

    bool fails = findings_fail || lacks_cuda(&invocation) || any_failed_by_checker(tests);
    struct conclusion conclusion = {.tests = tests, .per_test = true};
    conclude(&invocation, &conclusion, final_ending(&invocation, ctest, fails));
}
