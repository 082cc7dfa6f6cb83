/* However a process ends, its verdict reaches the exit status, with the launcher and without. */
#include "src/support/common.h"
#include "tests/hosts/check.h"

enum { OWN_FAILURE = 3 };

static const char *ending(const char *variant, const char *way, int status)
{
    return format("%s %s %d", host(variant, "endings"), way, status);
}

static int bare_status(const char *settings, const char *command)
{
    return run_within(20, "%s %s %s", settings, bare_preload(""), command).status;
}

TEST verdict_survives(const char *variant, const char *way)
{
    NEED_VARIANT(variant);
    const char *command = ending(variant, way, 0);
    struct run clean = run_checked("%s", command);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_EQ(0, count_findings(&clean, NULL, NULL));
    ASSERT_GT(summary_value(&clean, "calls"), 2);
    ASSERT_EQ_FMT(0, bare_status("", command), "%d");

    struct run faulty = run_checked_with("FAULT=1", "%s", command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, faulty.status, "%d");
    ASSERT(find_finding(&faulty, "host-buffer", "error", "upload"));
    ASSERT_EQ_FMT(FINDINGS_STATUS, bare_status("FAULT=1", command), "%d");
    PASS();
}

TEST own_failure_is_kept(const char *way)
{
    const char *command = ending("standin-static", way, OWN_FAILURE);
    ASSERT_EQ_FMT(OWN_FAILURE, bare_status("", command), "%d");
    ASSERT_EQ_FMT(OWN_FAILURE, bare_status("FAULT=1", command), "%d");
    PASS();
}

/* The error cannot be worded without malloc, but it must neither hang the process nor pass. */
TEST handler_that_interrupted_malloc(void)
{
    const char *command = ending("standin-static", "inside_malloc", 0);
    struct run clean = run_checked("%s", command);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_FALSE(contains(clean.err, "note"));

    struct run faulty = run_checked_with("FAULT=1", "%s", command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, faulty.status, "%d");
    ASSERT_CONTAINS(faulty.err, "an error was found, but the process ended before");
    PASS();
}

/* No code of the checker's runs at such an end, so only the log can tell. */
TEST raw_exit_keeps_findings_and_most_counts(void)
{
    const char *command = ending("standin-static", "exit_group", 0);
    struct run clean = run_checked("--require-cuda %s", command);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_GT(summary_value(&clean, "calls"), 500);
    ASSERT_CONTAINS(clean.err, "wrote no summary");
    ASSERT_EQ_FMT(FINDINGS_STATUS, run_checked_with("FAULT=1", "%s", command).status, "%d");
    PASS();
}

TEST search_of_path_prints_one_summary(void)
{
    struct run result =
        run("FAULT=1 %s %s", bare_preload(""), ending("standin-static", "several_tries", 0));
    ASSERT_EQ_FMT(FINDINGS_STATUS, result.status, "%d");
    ASSERT_EQ(1, occurrences(result.err, "1 error, 0 warnings"));
    PASS();
}

TEST failure_from_before_exec_is_not_inherited(void)
{
    struct run result = run("STREAMSAN_EXEC_STATUS=1:66 %s /bin/true", bare_preload(""));
    ASSERT_EQ_FMT(0, result.status, "%d");
    PASS();
}

SUITE(ways_out)
{
    static const char *const ways[] = {
        "signals_blocked",
        "in_handler",
        "quick_exit_handler",
        "early_exit_handler",
        "while_reporting",
        "signal_during_exit",
        "closed_descriptors",
        "failed_exec",
        "execve",
        "execv",
        "execvp",
        "execvpe",
        "execl",
        "execlp",
        "execle",
        "fexecve",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        greatest_set_test_suffix(ways[i]);
        RUN_TESTp(verdict_survives, "standin-static", ways[i]);
        greatest_set_test_suffix(ways[i]);
        RUN_TEST1(own_failure_is_kept, ways[i]);
    }
    greatest_set_test_suffix("daemon");
    RUN_TESTp(verdict_survives, "standin-static", "daemon");
    greatest_set_test_suffix("last_thread");
    RUN_TESTp(verdict_survives, "standin-static", "last_thread");
    RUN_ON("gpu-static", verdict_survives, "in_handler");
    RUN_TEST(handler_that_interrupted_malloc);
    RUN_TEST(raw_exit_keeps_findings_and_most_counts);
    RUN_TEST(search_of_path_prints_one_summary);
    RUN_TEST(failure_from_before_exec_is_not_inherited);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(ways_out);
    GREATEST_MAIN_END();
}
