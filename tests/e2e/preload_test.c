/* Bare LD_PRELOAD, with no launcher: options from the environment, and the exit status. */
#include "tests/support/test.h"

#include <signal.h>

static const char *program(const char *name)
{
    return built(format("cuda/standin-static/interception/%s", name));
}

static struct run preloaded(const char *options, const char *steps)
{
    return run("STANDIN_QUIET=1 STREAMSAN_OPTIONS=%s LD_PRELOAD=%s exec %s %s", options, CHECKER,
               program("legacy"), steps);
}

TEST no_options_are_needed(void)
{
    struct run clean = run("LD_PRELOAD=%s %s copy launch", CHECKER, program("legacy"));
    ASSERT_EQ(0, clean.status);
    ASSERT_STR_EQ("done\n", clean.out);
    ASSERT_CONTAINS(clean.err, "0 errors, 0 warnings;");
    struct run faulty = run("LD_PRELOAD=%s %s push:created copy", CHECKER, program("legacy"));
    ASSERT_EQ(66, faulty.status);
    ASSERT_STR_EQ("done\n", faulty.out); /* buffered output is not lost */
    PASS();
}

TEST the_exit_status_follows_the_options(void)
{
    ASSERT_EQ(66, preloaded("expect=per-thread", "copy").status);
    ASSERT_EQ(9, preloaded("expect=per-thread:error_exitcode=9", "copy").status);
    ASSERT_EQ(0, preloaded("expect=per-thread:fail_on=never", "copy").status);
    ASSERT_EQ(0, preloaded("expect=per-thread:checks=race", "copy").status);
    PASS();
}

TEST the_programs_own_failure_is_kept(void)
{
    ASSERT_EQ(5, preloaded("expect=per-thread", "copy fail").status);
    PASS();
}

TEST leaving_by_underscore_exit_still_fails(void)
{
    ASSERT_EQ(66, preloaded("expect=per-thread", "copy quit").status);
    ASSERT_EQ(0, preloaded("expect=legacy", "copy quit").status);
    PASS();
}

TEST underscore_exit_keeps_the_warning_that_waits_for_the_end(void)
{
    ASSERT_CONTAINS(preloaded("", "copy share quit").err, "0 errors, 1 warning");
    ASSERT_CONTAINS(preloaded("", "copy quit").err, "0 errors, 0 warnings");
    PASS();
}

TEST on_error_stops_the_program_at_the_call(void)
{
    struct run exited = preloaded("expect=per-thread:on_error=exit", "copy");
    ASSERT_EQ(66, exited.status);
    ASSERT_LACKS(exited.out, "done");
    ASSERT_EQ(SIGABRT, preloaded("expect=per-thread:on_error=abort", "copy").signal);
    ASSERT_EQ(SIGTRAP, preloaded("expect=per-thread:on_error=trap", "copy").signal);
    PASS();
}

TEST a_bad_option_stops_the_program(void)
{
    struct run result = preloaded("expect=per-thred", "copy");
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "per-thred");
    ASSERT_CONTAINS(result.err, "per-thread");
    ASSERT_LACKS(result.out, "done");
    PASS();
}

TEST require_cuda_fails_a_program_without_it(void)
{
    struct run result = run("STREAMSAN_OPTIONS=require_cuda=1 LD_PRELOAD=%s /bin/true", CHECKER);
    ASSERT_EQ(66, result.status);
    ASSERT_CONTAINS(result.err, "no CUDA call");
    ASSERT_EQ(0, preloaded("require_cuda=1", "copy").status);
    PASS();
}

TEST unknown_functions_are_counted_as_unchecked(const char *route)
{
    struct run bare = run("%s %s", program("future_call"), route);
    struct run checked = run("LD_PRELOAD=%s %s %s", CHECKER, program("future_call"), route);
    ASSERT_STR_EQ("0\n0\n0\n", bare.out);
    ASSERT_STR_EQ(bare.out, checked.out);
    ASSERT_CONTAINS(checked.err, "3 calls unchecked");
    PASS();
}

TEST a_bad_option_does_not_turn_require_cuda_off(const char *options)
{
    struct run result = run("STREAMSAN_OPTIONS=%s LD_PRELOAD=%s /bin/true", options, CHECKER);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "did you mean");
    PASS();
}

TEST a_bad_option_is_quoted_as_text(void)
{
    struct run result =
        run("STREAMSAN_OPTIONS='require_cuda:expect=\033[2J' LD_PRELOAD=%s /bin/true", CHECKER);
    ASSERT_EQ(2, result.status);
    ASSERT_CONTAINS(result.err, "\\x1b[2J");
    ASSERT_LACKS(result.err, "\033");
    PASS();
}

TEST a_small_driver_double_is_seen(const char *function, const char *summary)
{
    struct run result = run("STREAMSAN_OPTIONS=expect=per-thread LD_PRELOAD=%s %s %s", CHECKER,
                            built("small-driver/one_call"), function);
    ASSERT_CONTAINS(result.err, summary);
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(no_options_are_needed);
    RUN_TEST(the_exit_status_follows_the_options);
    RUN_TEST(the_programs_own_failure_is_kept);
    RUN_TEST(leaving_by_underscore_exit_still_fails);
    RUN_TEST(underscore_exit_keeps_the_warning_that_waits_for_the_end);
    RUN_TEST(on_error_stops_the_program_at_the_call);
    RUN_TEST(a_bad_option_stops_the_program);
    RUN_TEST(require_cuda_fails_a_program_without_it);
    RUN_TEST(a_bad_option_is_quoted_as_text);
    RUN_TESTp(a_bad_option_does_not_turn_require_cuda_off, "require_cuda=1:expct=legacy");
    RUN_TESTp(a_bad_option_does_not_turn_require_cuda_off, "require_cdua=1");
    RUN_TESTp(a_small_driver_double_is_seen, "cuStreamSynchronize", "1 error, 0 warnings");
    RUN_TESTp(a_small_driver_double_is_seen, "cuStreamFutureWork", "1 call unchecked");
    RUN_TEST1(unknown_functions_are_counted_as_unchecked, "dlsym");
    greatest_set_test_suffix("proc_address");
    RUN_TEST1(unknown_functions_are_counted_as_unchecked, "proc-address");
    GREATEST_MAIN_END();
}
