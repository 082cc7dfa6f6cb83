/* The hooks on PyTorch and RMM, against mocks with the real libraries' names and layouts. */
#include "src/support/common.h"
#include "tests/support/test.h"

static const char *module(const char *version, const char *name)
{
    return format("'%s' '%s'", built("pools/importer"),
                  built(format("pools/%s/%s.so", version, name)));
}

static struct run with_rmm(const char *version, const char *resource, const char *fault)
{
    return run_checked("-- %s %s %s", module(version, "rmm_user"), resource, fault);
}

TEST recycled_tensor_shows_both_owners(void)
{
    struct run result = run_checked("-- %s bug", module("2.11", "torch_user"));
    ASSERT_EQ_FMT(1, count_findings(&result, NULL, NULL), "%d");
    const json_t *finding = find_finding(&result, "use-after-free", "error", "make_old_tensor");
    ASSERT(find_frame(finding, "drop_old_tensor"));
    ASSERT(find_frame(finding, "make_new_tensor"));
    ASSERT_CONTAINS(string_of(finding, "hint"), "record_stream");
    PASS();
}

TEST pytorchs_profiler_hears_what_it_did_before(const char *version, int notes)
{
    struct run bare = run("%s fix", module(version, "torch_user"));
    struct run checked = run_checked("-- %s fix", module(version, "torch_user"));
    ASSERT_CONTAINS(bare.out, "profiler: -1024 0 2097152 1 0");
    ASSERT_STR_EQ(bare.out, checked.out);
    ASSERT_EQ_FMT(0, count_findings(&checked, NULL, NULL), "%d");
    ASSERT_EQ_FMT(notes, occurrences(checked.err, "version of PyTorch is unknown"), "%d");
    PASS();
}

TEST is_silent_but_for(const char *version, const char *resource, const char *note)
{
    struct run result = with_rmm(version, resource, "none");
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_STR_EQ("caught\n", result.out);
    ASSERT_EQ_FMT(0, count_findings(&result, NULL, NULL), "%d");
    ASSERT_EQ_FMT(note != NULL, occurrences(result.err, "cuda_async_memory_resource"), "%d");
    ASSERT_CONTAINS(result.err, note ? note : "");
    PASS();
}

TEST finds(const char *version, const char *resource, const char *rule)
{
    struct run result = with_rmm(version, resource, rule);
    const json_t *finding = find_finding(&result, "use-after-free", "error", "use_on_two_streams");
    ASSERT_EQ_FMT(1, count_findings(&result, NULL, NULL), "%d");
    ASSERT_STR_EQ(rule, string_of(finding, "rule"));
    ASSERT_CONTAINS(string_of(finding, "hint"), "RMM");
    PASS();
}

TEST rmm_is_checked(const char *version, const char *resource, bool shows_blocks)
{
    CHECK_CALL(
        is_silent_but_for(version, resource, shows_blocks ? NULL : "does not show its blocks"));
    CHECK_CALL(finds(version, resource, "freed-in-use"));
    CHECK_CALL(finds(version, resource, "before-allocation"));
    if (shows_blocks)
        CHECK_CALL(finds(version, resource, "already-freed"));
    PASS();
}

SUITE(pools)
{
    static const char *const versions[] = {"26.4", "26.6", "26.8", "26.10"};
    static const char *const resources[] = {"async", "pool", "arena"};
    RUN_TEST(recycled_tensor_shows_both_owners);
    RUN_TESTp(pytorchs_profiler_hears_what_it_did_before, "2.11", 0);
    greatest_set_test_suffix("in_an_unknown_version");
    RUN_TESTp(pytorchs_profiler_hears_what_it_did_before, "other_abi", 1);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        for (size_t k = 0; k < COUNT_OF(resources); k++) {
            greatest_set_test_suffix(format("%s_%s", versions[i], resources[k]));
            RUN_TESTp(rmm_is_checked, versions[i], resources[k], i > 0 || k == 0);
        }
    }
    greatest_set_test_suffix("a_note_on_bins_in_a_pool");
    RUN_TESTp(is_silent_but_for, "26.10", "binning_pool", "does not show its blocks");
    greatest_set_test_suffix("a_note_on_bins_in_an_arena");
    RUN_TESTp(is_silent_but_for, "26.10", "binning_arena", "does not show its blocks");
    greatest_set_test_suffix("a_note_on_unknown_names");
    RUN_TESTp(is_silent_but_for, "other_name", "pool", "release of RMM is unknown");
    greatest_set_test_suffix("a_note_on_an_unknown_layout");
    RUN_TESTp(is_silent_but_for, "other_layout", "pool", "release of RMM is unknown");
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(pools);
    GREATEST_MAIN_END();
}
