#include "tests/intrusive/support.h"

#define CPU_RACE on_standin("cases/pinned_result_read_too_soon")
#define NEED_RECORDING()                                                                           \
    do {                                                                                           \
        NEED_GPU();                                                                                \
        NEED_EXACT_MODULE();                                                                       \
    } while (0)

enum { NO_TENSOR_COPIES = 77 };

/* Each is a program in tests/intrusive and one of its scenarios. */
static const char *const races[] = {
    "late_races slice_recurs",          "late_races stored_pointer_changes",
    "late_races graph_loses_its_wait",  "hidden_races interleaved_bytes",
    "hidden_races branches_of_a_graph", "hidden_races after_a_reset",
};
static const char *const inferred_races[] = {
    "late_races slice_only_once",
    "unpatched_races two_streams",
    "tensor_races output_is_read",
    "tensor_races input_is_written",
};
static const char *const harmless[] = {
    "late_races kernel_waits_while_patches_are_off",
    "late_races threads_capture_and_launch",
    "harmless kernels_that_meet",
    "harmless first_work_during_capture",
    "harmless threads_and_default_streams",
    "harmless stream_of_another_context",
};

static struct run thorough(const char *scenario, const char *variant)
{
    return run_checked("--thorough -- %s/%s %s", on_gpu("intrusive"), scenario, variant);
}

/* `severity` may be NULL for either. */
static enum greatest_test_res race_and_silent_twin(const char *scenario, const char *severity)
{
    NEED_RECORDING();
    struct run faulty = thorough(scenario, "bug"), fixed = thorough(scenario, "fix");
    SKIP_UNLESS(fixed.status != NO_TENSOR_COPIES, "the GPU has no tensor copies");
    ASSERT_EQ(1, count_findings(&faulty, NULL, NULL));
    ASSERT(find_finding(&faulty, "race", severity, NULL));
    ASSERT_LACKS(faulty.err, "undecided");
    ASSERT_EQ(0, fixed.status);
    ASSERT_EQ(0, count_findings(&fixed, NULL, NULL));
    PASS();
}

TEST is_an_error(const char *scenario)
{
    return race_and_silent_twin(scenario, "error");
}

TEST is_at_least_a_warning(const char *scenario)
{
    return race_and_silent_twin(scenario, NULL);
}

TEST runs_unharmed(const char *scenario)
{
    NEED_RECORDING();
    struct run result = thorough(scenario, "fix");
    ASSERT_STR_EQ("ok\n", result.out);
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

TEST the_summary_accounts_for_every_launch(void)
{
    NEED_RECORDING();
    struct run result = thorough("late_races slice_recurs", "fix");
    long long recorded = summary_value(&result, "recorded_launches");
    long long learned = summary_value(&result, "learned_launches");
    ASSERT_EQ(summary_value(&result, "launches"), recorded + learned);
    ASSERT(recorded > 0 && learned > recorded);
    ASSERT_CONTAINS(result.err, "judged by what was learned");
    PASS();
}

/* The stand-in runs no kernel, so it can record none. */
TEST without_recording_it_says_so_and_keeps_the_guards(void)
{
    struct run result = run_checked("--thorough -- %s bug", CPU_RACE);
    ASSERT_CONTAINS(result.err, "judged by their arguments");
    ASSERT(find_finding(&result, "host-access", NULL, NULL));
    ASSERT_EQ(summary_value(&result, "launches"), summary_value(&result, "inexact_launches"));
    PASS();
}

TEST a_bare_preload_takes_the_option(void)
{
    struct run result = run("STREAMSAN_OPTIONS=thorough LD_PRELOAD=%s %s bug", CHECKER, CPU_RACE);
    ASSERT_CONTAINS(result.err, "judged by their arguments");
    ASSERT_CONTAINS(result.err, "host-access");
    PASS();
}

/* What the checker says of a file with that content, where NVIDIA's wheel has the API. */
static const char *with_api_file(const char *place, const char *content)
{
    const char *site = scratch_folder();
    run("mkdir -p %s/%s && echo %s >%s/%s/libsanitizer-public.so", site, place, content, site,
        place);
    return run_checked_with(format("STREAMSAN_SANITIZER_API=/nowhere:%s", site),
                            "--thorough -- %s fix", CPU_RACE)
        .err;
}

TEST an_api_that_does_not_suit_is_passed_over(void)
{
    NEED_EXACT_MODULE();
    ASSERT_CONTAINS(with_api_file("nvidia/cu13/compute-sanitizer", "ClusterLaunchControl"),
                    "needs a driver for CUDA 13.5");
    ASSERT_CONTAINS(with_api_file("nvidia/cu13/lib", "damaged"), "the Sanitizer API does not load");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_EACH(is_an_error, races);
    RUN_EACH(is_at_least_a_warning, inferred_races);
    RUN_EACH(runs_unharmed, harmless);
    RUN_TEST(the_summary_accounts_for_every_launch);
    RUN_TEST(without_recording_it_says_so_and_keeps_the_guards);
    RUN_TEST(a_bare_preload_takes_the_option);
    RUN_TEST(an_api_that_does_not_suit_is_passed_over);
    GREATEST_MAIN_END();
}
