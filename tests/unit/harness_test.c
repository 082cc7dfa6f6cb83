/* The test helpers themselves: a harness that misses a failure would hide every other. */
#include <signal.h>
#include <sys/stat.h>

#include "tests/support/test.h"

static struct run run_as_test_program(const char *script)
{
    const char *program = scratch_file("fake_test", format("#!/bin/sh\n%s\n", script));
    chmod(program, 0755);
    return run("TEST_ARGS= TEST_TIMEOUT=2 tests/support/run-tests.sh %s", program);
}

TEST run_keeps_status_and_streams_apart(void)
{
    struct run result = run("echo %s; echo two >&2; exit 3", "one");
    ASSERT_EQ_FMT(3, result.status, "%d");
    ASSERT_STR_EQ("one\n", result.out);
    ASSERT_STR_EQ("two\n", result.err);
    PASS();
}

TEST run_reports_a_signal(void)
{
    ASSERT_EQ(SIGTERM, run("kill -TERM $$").signal);
    PASS();
}

TEST run_stops_a_command_that_hangs(void)
{
    ASSERT(run_within(0, "sleep 600").timed_out);
    PASS();
}

TEST runner_shows_skips_and_ends_with_totals(void)
{
    struct run result = run_as_test_program("printf 'PASS a: \\nSKIP b: no GPU\\nPass: 1\\n'");
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.out, "skipped 1: no GPU\n1 passed, 0 failed, 1 skipped\n");
    PASS();
}

TEST runner_counts_a_failure(const char *script, const char *reason)
{
    struct run result = run_as_test_program(script);
    ASSERT_EQ(1, result.status);
    ASSERT_CONTAINS(result.out, reason);
    ASSERT_CONTAINS(result.out, "\n0 passed, 1 failed, 0 skipped\n");
    PASS();
}

TEST queries_read_a_result(void)
{
    struct run result = {.json = read_json(scratch_file(
                             "result.json", "{\"summary\": {\"calls\": 7}, \"findings\": ["
                                            "{\"kind\": \"race\", \"severity\": \"error\","
                                            " \"operations\": [{\"frames\": []}, {\"frames\": ["
                                            "{\"function\": \"fill(int)\", \"line\": 4}]}]}]}"))};
    ASSERT_EQ(7, summary_value(&result, "calls"));
    ASSERT_EQ(1, count_findings(&result, "race", NULL));
    ASSERT_EQ(0, count_findings(&result, "race", "warning"));
    ASSERT_EQ(4, number_of(find_frame(find_finding(&result, NULL, NULL, "fill"), "fill"), "line"));
    ASSERT_EQ(NULL, find_finding(&result, NULL, NULL, "drain"));
    PASS();
}

TEST a_missing_result_is_not_a_clean_one(void)
{
    struct run result = {0};
    ASSERT_EQ(-1, count_findings(&result, NULL, NULL));
    ASSERT_EQ(-1, summary_value(&result, "errors"));
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(run_keeps_status_and_streams_apart);
    RUN_TEST(run_reports_a_signal);
    RUN_TEST(run_stops_a_command_that_hangs);
    RUN_TEST(runner_shows_skips_and_ends_with_totals);
    RUN_TESTp(runner_counts_a_failure, "printf 'FAIL a: why\\nPass: 0\\n'; exit 1", "a: why");
    RUN_TESTp(runner_counts_a_failure, "kill -SEGV $$", "killed by SIGSEGV");
    RUN_TESTp(runner_counts_a_failure, "exec sleep 600", "timed out");
    RUN_TESTp(runner_counts_a_failure, "exit 0", "ended early");
    RUN_TESTp(runner_counts_a_failure, "echo 'Pass: 0'", "ran no test");
    RUN_TEST(queries_read_a_result);
    RUN_TEST(a_missing_result_is_not_a_clean_one);
    GREATEST_MAIN_END();
}
