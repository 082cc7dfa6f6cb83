/* streamsan ctest-test WORKSPACE [options] -- COMMAND...: what ctest runs in a test's place.
 * Under the CMake package, which has no workspace, WORKSPACE is "-". */
#include "src/cli/ctest/ctest.h"

#include "src/cli/base.h"
#include "src/cli/commands.h"
#include "src/cli/compare/comparison.h"
#include "src/cli/conclude.h"
#include "src/cli/files.h"
#include "src/cli/formats/present.h"
#include "src/cli/launch/blind_spots.h"
#include "src/options/table.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* streamsan-wrap-tests.cmake looks for these words. */
#define FAILURE_WORDS "the checker fails this test"

struct test_run {
    struct invocation invocation;
    const char *workspace; /* or NULL */
    bool will_fail, skips_by_output;
    int skip_status; /* or -1 */
    struct ending own;
    bool findings_fail; /* or a difference between the modes, or --require-cuda */
    json_t *comparison; /* or NULL */
};

static bool checker_fails(const struct test_run *test)
{
    return test->findings_fail || cannot_vouch(&test->invocation);
}

static bool exits_as_skipped(const struct test_run *test)
{
    return !test->own.signal && test->own.status == test->skip_status;
}

/* ctest looks for a bare name in the test's folder before it tries PATH. */
static struct command own_command(const struct invocation *invocation)
{
    char **words = (char **)invocation->operands;
    struct stat status;
    if (!strchr(words[0], '/') && stat(words[0], &status) == 0 && S_ISREG(status.st_mode) &&
        access(words[0], X_OK) == 0)
        words[0] = string_printf("./%s", words[0]);
    return (struct command){.words = words};
}

/* The test's output may be matched against its regular expressions, so a passing test gets no text
 * from us where a closing summary will follow. */
static bool may_speak(const struct test_run *test)
{
    return checker_fails(test) || !test->workspace;
}

static void check(struct test_run *test, const struct command *command)
{
    struct invocation *invocation = &test->invocation;
    invocation->drops_checker = warn_of_blind_spots(command);
    set_option(&invocation->options, OPTION_log_only, NULL);
    test->own = invocation_run(invocation, &invocation->options, command, SAME_PLUMBING);
    test->findings_fail = logs_fail(invocation);
    if (may_speak(test) || (test->own.status && !test->will_fail))
        present_findings(&invocation->results, NULL);
}

static void compare(struct test_run *test, struct comparison *comparison)
{
    test->invocation.drops_checker =
        warn_of_blind_spots(&comparison->sides[STREAM_MODE_PER_THREAD].command);
    comparison->invocation = &test->invocation;
    comparison->failure_expected = test->will_fail;
    comparison_run(comparison);
    test->own = comparison->stop;
    if (comparison->stop.status)
        return;
    test->findings_fail = comparison_fails(comparison);
    test->comparison = comparison_json(comparison);
    /* A test that fails alike in both modes still fails. */
    if (comparison_statuses_agree(comparison))
        test->own = comparison->sides[STREAM_MODE_PER_THREAD].checked.first_failure;
    test->own.started = true;
    if (may_speak(test) || (test->own.status && !test->will_fail))
        comparison_present(comparison);
}

static void compare_one_tree(struct test_run *test)
{
    struct command command = own_command(&test->invocation);
    struct comparison comparison = {.one_build = true, .sides = {{command}, {command}}};
    compare(test, &comparison);
}

static void compare_two_trees(struct test_run *test)
{
    const char *name = test->invocation.options.label;
    struct comparison comparison = {0};
    char *const *more_words = test->invocation.operands;
    for (enum stream_mode mode = STREAM_MODE_COUNT; mode-- > 0;) {
        json_t *listed = listing_find(listing_load(test->workspace, mode), name);
        if (!listed && mode == STREAM_MODE_LEGACY) {
            check(test, &comparison.sides[STREAM_MODE_PER_THREAD].command);
            return;
        }
        /* ctest's listing lacks the arguments that it hands on from its own command line. */
        size_t listed_words = json_array_size(json_object_get(listed, "command"));
        for (; mode == STREAM_MODE_PER_THREAD && listed_words && *more_words; listed_words--)
            more_words++;
        comparison.sides[mode].command = listing_command(listed, more_words);
        if (!comparison.sides[mode].command.words) {
            say("the %s tree has no program for this test; is it built?", stream_mode_name(mode));
            test->own = (struct ending){.status = EXIT_NOT_FOUND};
            return;
        }
    }
    compare(test, &comparison);
}

static void save_outcome(const struct test_run *test)
{
    const struct invocation *invocation = &test->invocation;
    struct ending own = test->will_fail && !test->own.signal ? (struct ending){0} : test->own;
    json_t *outcome = command_result(invocation, invocation->options.label, own);
    if (checker_fails(test))
        json_object_set_new(outcome, "failed", json_true());
    json_object_set_new(outcome, "failed_by_checker", json_boolean(checker_fails(test)));
    json_object_set_new(outcome, "skipped", json_boolean(exits_as_skipped(test)));
    json_object_set_new(outcome, "exit_status", json_integer(test->own.status));
    json_object_set_new(outcome, OUTCOME_FAIL_ON, json_integer(invocation->options.fail_on));
    if (test->comparison) {
        json_object_set(outcome, "message", json_object_get(test->comparison, "verdict"));
        json_object_set(outcome, "comparison", test->comparison);
    }
    struct text content = {0};
    text_add_json(&content, outcome, JSON_COMPACT);
    char *path =
        string_printf("%s/outcomes/%s", test->workspace, basename(invocation->options.run));
    if (!save_file(path, &content, O_EXCL))
        say("cannot write %s: %s", path, strerror(errno));
    free(path);
    text_free(&content);
    json_decref(outcome);
}

/* A property that streamsan-wrap-tests.cmake passed on, or "". The test does not inherit it. */
static const char *take_property(const char *variable)
{
    const char *value = getenv(variable);
    unsetenv(variable);
    return value ? value : "";
}

static bool is_true_to_cmake(const char *value)
{
    static const char *const truths[] = {"1", "ON", "YES", "TRUE", "Y"};
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (strcasecmp(value, truths[i]) == 0)
            return true;
    return false;
}

/* Only die() runs this. Its status must not count as the failure or the skip that ctest expects. */
static void abort_instead(void)
{
    launcher_end(ending_by_signal(SIGABRT));
}

static void configure(struct test_run *test, char *const *words)
{
    test->will_fail = is_true_to_cmake(take_property("STREAMSAN_TEST_WILL_FAIL"));
    test->skips_by_output = *take_property("STREAMSAN_TEST_SKIPS_BY_OUTPUT");
    const char *skip_status = take_property("STREAMSAN_TEST_SKIP_STATUS");
    test->skip_status = *skip_status ? (int)strtol(skip_status, NULL, 10) : -1;
    if (test->will_fail || test->skip_status == EXIT_USAGE)
        atexit(abort_instead);
    test->workspace = words[0] && strcmp(words[0], "-") != 0 ? words[0] : NULL;
    if (test->workspace)
        workspace_configure(&test->invocation, test->workspace, words + 1);
    else
        invocation_configure(&test->invocation, words + (words[0] != NULL), FOR_CTEST);
    if (!test->invocation.operands[0] || !test->invocation.options.label)
        die("this step is for streamsan-ctest to run");
    /* Under streamsan-ctest it is about the whole run: not every test needs to use CUDA. */
    if (test->workspace)
        test->invocation.options.require_cuda = false;
    test->invocation.summary_follows = test->workspace != NULL;
}

/* A test's properties can turn any exit status into a pass or a skip, but no signal. */
static struct ending ending_for_ctest(const struct test_run *test)
{
    const struct ending aborted = ending_by_signal(SIGABRT);
    if (!checker_fails(test))
        return test->will_fail && !test->own.started
                   ? aborted
                   : final_ending(&test->invocation, test->own, false);
    say(FAILURE_WORDS);
    struct ending own = exits_as_skipped(test) ? (struct ending){0} : test->own;
    struct ending ending = final_ending(&test->invocation, own, test->findings_fail);
    /* Every GoogleTest case can skip by its output. Spare them where the summary fails the run. */
    bool may_skip =
        ending.status == test->skip_status || (test->skips_by_output && !test->workspace);
    return test->will_fail || (may_skip && !ending.signal) ? aborted : ending;
}

void command_ctest_test(char *const *words)
{
    static struct test_run test;
    struct invocation *invocation = &test.invocation;
    configure(&test, words);
    invocation_open(invocation);

    if (invocation->options.legacy && test.workspace) {
        compare_two_trees(&test);
    } else if (invocation->options.compare) {
        compare_one_tree(&test);
    } else {
        struct command command = own_command(invocation);
        check(&test, &command);
    }
    if (checker_fails(&test) || invocation->results.incomplete)
        present_problems(invocation);
    if (test.workspace) {
        save_outcome(&test);
        invocation_end(invocation, ending_for_ctest(&test));
    }
    if (checker_fails(&test))
        present_whole_run(invocation);
    struct conclusion conclusion = {
        .tests = json_pack("[o]", command_result(invocation, invocation->options.label, test.own)),
        .comparison = test.comparison,
    };
    conclude(invocation, &conclusion, ending_for_ctest(&test));
}
