/* Signals, forks, cancellation and small stacks do no more harm with the checker than without.
 * SEEDS sets how many random runs are made. */
#include "src/support/common.h"
#include "tests/hosts/check.h"

#include <stdlib.h>

enum { HANG_SECONDS = 60, USUAL_SEEDS = 12 };

TEST is_unharmed(const char *scenario, const char *options)
{
    /* The perturbation shows a string that was freed. */
    const char *command = format("env STANDIN_QUIET=1 MALLOC_PERTURB_=85 "
                                 "GLIBC_TUNABLES=glibc.malloc.tcache_count=0 %s %s %s",
                                 host("standin-static", "interruptions"), scenario,
                                 plain_host("libscope_provider.so"));
    struct run unchecked = run("%s", command);
    ASSERT_EQ_FMT(0, unchecked.status, "%d");

    struct run clean = run_checked("%s %s", options, command);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_STR_EQ(unchecked.out, clean.out);

    struct run faulty = run_checked_with("FAULT=1", "%s %s", options, command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, faulty.status, "%d");
    ASSERT_STR_EQ(unchecked.out, faulty.out);
    ASSERT(find_finding(&faulty, "race", "error", "clear_twice"));
    PASS();
}

/* Odd seeds run without the launcher, where only the process itself can set its status. */
TEST survives_chaos(const char *options)
{
    const char *seeds = getenv("SEEDS"), *program = host("standin-static", "chaos");
    for (long seed = 1; seed <= (seeds ? strtol(seeds, NULL, 10) : USUAL_SEEDS); seed++) {
        const char *checked =
            seed % 2 ? bare_preload(options) : format("%s --%s", LAUNCHER, options);
        struct run clean = run_within(HANG_SECONDS, "%s %s %ld", checked, program, seed);
        ASSERT_EQ_FMT(0, clean.status, "%d");
        ASSERT_FALSE(contains(clean.err, "warning: "));
        struct run faulty =
            run_within(HANG_SECONDS, "FAULT=1 %s %s %ld 2>&1 | tail -n 5; exit ${PIPESTATUS[0]}",
                       checked, program, seed);
        ASSERT_EQ_FMT(FINDINGS_STATUS, faulty.status, "%d");
    }
    PASS();
}

/* Standard error is full, so the checker blocks in the middle of its report. */
TEST signal_ends_a_blocked_report(void)
{
    struct run result =
        run_within(HANG_SECONDS,
                   "cd %s && mkfifo pipe && exec 3<>pipe && { timeout 0.2 yes >&3; "
                   "FAULT=1 timeout -k 30 1 env %s %s dlerror_string 2>&3; }",
                   scratch_folder(), bare_preload(""), host("standin-static", "interruptions"));
    ASSERT_EQ_FMT(124, result.status, "%d");
    PASS();
}

SUITE(interruptions)
{
    static const char *const scenarios[] = {
        "small_stack",    "small_fiber",      "pending_cancel",         "exit_with_pending_cancel",
        "dlerror_string", "exit_during_fork", "fork_with_library_lock", "fork_inside_malloc",
    };
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        greatest_set_test_suffix(scenarios[i]);
        RUN_TESTp(is_unharmed, scenarios[i], "");
        greatest_set_test_suffix(format("%s_guard", scenarios[i]));
        RUN_TESTp(is_unharmed, scenarios[i], "--guard");
    }
    RUN_TEST(signal_ends_a_blocked_report);
    greatest_set_test_suffix("default");
    RUN_TEST1(survives_chaos, "quiet");
    greatest_set_test_suffix("guard");
    RUN_TEST1(survives_chaos, "guard");
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(interruptions);
    GREATEST_MAIN_END();
}
