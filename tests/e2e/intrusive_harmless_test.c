/* Correct programs pass unchanged under the intrusive options. */
#include "tests/intrusive/support.h"

static const char *const scenarios[] = {
    "kernels_that_meet", "kernel_waits_for_host",
    "cooperative_grid",  "first_work_during_capture",
    "long_loop",         "threads_and_default_streams",
    "device_resets",     "stream_of_another_context",
};

static enum greatest_test_res passes_with(const char *options, const char *scenario,
                                          struct run *result)
{
    /* Markers need a hardware queue for each kernel that waits for another. */
    bool needs_queues = contains(options, "--blame") && contains(scenario, "kernels_that_meet");
    *result = run_checked_with(needs_queues ? "CUDA_DEVICE_MAX_CONNECTIONS=32" : "",
                               "%s -- %s %s fix", options, on_gpu("intrusive/harmless"), scenario);
    ASSERT_STR_EQ("ok\n", result->out);
    ASSERT_EQ(0, result->status);
    PASS();
}

TEST shaken_and_marked(const char *scenario)
{
    NEED_GPU();
    struct run result;
    CHECK_CALL(passes_with("--shake --blame", scenario, &result));
    PASS();
}

TEST recorded(const char *scenario)
{
    NEED_GPU();
    NEED_EXACT_MODULE();
    struct run result;
    CHECK_CALL(passes_with("--exact", scenario, &result));
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    ASSERT_EQ(0, summary_value(&result, "inexact_launches"));
    PASS();
}

TEST a_full_device_may_wait_for_a_copy(void)
{
    NEED_GPU();
    struct run result;
    CHECK_CALL(passes_with("--shake --blame --exact", "full_device_waits_for_copy", &result));
    PASS();
}

TEST with_all_options(void)
{
    NEED_GPU();
    struct run result;
    CHECK_CALL(passes_with("--shake=2 --blame --exact", "first_work_during_capture", &result));
    CHECK_CALL(passes_with("--shake=2 --blame --exact", "kernels_that_meet", &result));
    PASS();
}

/* The stand-in runs no kernel, but it refuses what a capture forbids. */
TEST captures_stay_intact_on_the_standin(void)
{
    struct run result = run_checked("--shake --blame -- %s first_work_during_capture fix",
                                    on_standin("intrusive/harmless"));
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(0, count_findings(&result, "capture", NULL));
    ASSERT_LACKS(result.err, "cannot");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_EACH(shaken_and_marked, scenarios);
    RUN_EACH(recorded, scenarios);
    RUN_TEST(a_full_device_may_wait_for_a_copy);
    RUN_TEST(with_all_options);
    RUN_TEST(captures_stay_intact_on_the_standin);
    GREATEST_MAIN_END();
}
