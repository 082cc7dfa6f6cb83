#include "tests/intrusive/support.h"

#define RACES "intrusive/hidden_races"
#define INFERRED_RACE "cases/scratch_shared_between_instances"
#define NEED_EXACT()                                                                               \
    do {                                                                                           \
        NEED_GPU();                                                                                \
        NEED_EXACT_MODULE();                                                                       \
    } while (0)

static const char *const races[] = {
    "pointer_in_device_memory",    "slice_of_output", "download_of_a_slice", "interleaved_bytes",
    "neighbours_in_a_pool",        "atomic_updates",  "graph_and_stream",    "branches_of_a_graph",
    "after_thousands_of_launches", "after_a_reset",
};
static const char *const overflows[] = {"table_overflow", "ring_overflow"};

static struct run recorded(const char *scenario, const char *variant)
{
    return run_checked("--exact -- %s %s %s", on_gpu(RACES), scenario, variant);
}

static enum greatest_test_res error_and_silent_twin(const char *scenario, const char *kind)
{
    struct run faulty = recorded(scenario, "bug"), fixed = recorded(scenario, "fix");
    ASSERT(find_finding(&faulty, kind, "error", scenario));
    ASSERT_EQ(0, count_findings(&faulty, NULL, "warning"));
    ASSERT_EQ(0, fixed.status);
    ASSERT_EQ(0, count_findings(&fixed, NULL, NULL));
    ASSERT_EQ(0, summary_value(&fixed, "inexact_launches"));
    PASS();
}

TEST recordings_equal_the_accesses_byte_for_byte(void)
{
    NEED_EXACT();
    struct run result = run("%s %s", on_gpu("intrusive/oracle"), EXACT_MODULE);
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.out, "recordings match");
    PASS();
}

TEST finds_the_race(const char *scenario)
{
    NEED_EXACT();
    CHECK_CALL(error_and_silent_twin(scenario, "race"));
    PASS();
}

TEST finds_a_free_behind_a_stored_pointer(void)
{
    NEED_EXACT();
    CHECK_CALL(error_and_silent_twin("freed_behind_a_stored_pointer", "use-after-free"));
    PASS();
}

/* The launch is judged as without the option. */
static enum greatest_test_res keeps_the_warning(const struct run *result, const char *cause)
{
    ASSERT_CONTAINS(result->err, cause);
    ASSERT(summary_value(result, "inexact_launches") > 0);
    ASSERT_EQ(1, count_findings(result, "race", "warning"));
    ASSERT_EQ(0, result->status);
    PASS();
}

TEST sees_what_a_kernel_with_a_texture_writes(void)
{
    NEED_EXACT();
    struct run result = recorded("texture", "bug");
    ASSERT_EQ(1, count_findings(&result, "race", "error"));
    ASSERT_EQ(1, summary_value(&result, "inexact_launches"));
    ASSERT_CONTAINS(result.err, "textures");
    ASSERT_CONTAINS(result.err, "copy_texture");
    PASS();
}

TEST takes_no_reuse_of_the_device_heap_for_a_race(void)
{
    NEED_EXACT();
    struct run result = recorded("device_heap", "fix");
    ASSERT_CONTAINS(result.err, "device heap");
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

TEST says_so_and_recovers(const char *overflow)
{
    NEED_EXACT();
    struct run result = recorded(overflow, "bug");
    ASSERT_CONTAINS(result.err, "overflowed");
    ASSERT_EQ(1, summary_value(&result, "inexact_launches"));
    ASSERT_EQ(1, count_findings(&result, "race", "error"));
    PASS();
}

TEST gives_way_to_compute_sanitizer(void)
{
    NEED_EXACT();
    NEED_PROGRAM("compute-sanitizer");
    struct run result = run_checked("--exact -- compute-sanitizer %s texture bug", on_gpu(RACES));
    CHECK_CALL(keeps_the_warning(&result, "another tool"));
    ASSERT_CONTAINS(result.out, "ERROR SUMMARY: 0 errors");
    PASS();
}

TEST says_that_the_driver_will_not_do(void)
{
    NEED_EXACT_MODULE();
    struct run result = run_checked("--exact -- %s bug", on_standin(INFERRED_RACE));
    CHECK_CALL(keeps_the_warning(&result, "judged by their arguments"));
    PASS();
}

TEST says_that_the_module_is_missing(void)
{
    const char *prefix = scratch_folder();
    struct run result = run("cp %s %s && STREAMSAN_OPTIONS=exact=1 LD_PRELOAD=%s/libstreamsan.so "
                            "%s bug",
                            CHECKER, prefix, prefix, on_standin(INFERRED_RACE));
    ASSERT_EQ(0, result.status);
    ASSERT_CONTAINS(result.err, "libstreamsan-exact.so is missing");
    ASSERT_CONTAINS(result.err, "warning: race");
    PASS();
}

TEST the_module_is_loaded_only_by_its_option(void)
{
    NEED_EXACT_MODULE();
    const char *program = format("env LD_DEBUG=files %s bug", on_standin(INFERRED_RACE));
    ASSERT_LACKS(run_checked("--blame -- %s", program).err, "libsanitizer-public");
    ASSERT_CONTAINS(run_checked("--exact -- %s", program).err, "libsanitizer-public");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(recordings_equal_the_accesses_byte_for_byte);
    RUN_EACH(finds_the_race, races);
    RUN_TEST(finds_a_free_behind_a_stored_pointer);
    RUN_TEST(sees_what_a_kernel_with_a_texture_writes);
    RUN_TEST(takes_no_reuse_of_the_device_heap_for_a_race);
    RUN_EACH(says_so_and_recovers, overflows);
    RUN_TEST(gives_way_to_compute_sanitizer);
    RUN_TEST(says_that_the_driver_will_not_do);
    RUN_TEST(says_that_the_module_is_missing);
    RUN_TEST(the_module_is_loaded_only_by_its_option);
    GREATEST_MAIN_END();
}
