/* wrong-stream and --default-stream, with each runtime, on the stand-in and on a GPU. */
#include "tests/support/test.h"

static const char *variant;

#define NEED_VARIANT() SKIP_UNLESS(!contains(variant, "gpu") || have_gpu(), "no GPU")

static const char *program(const char *build)
{
    return built(format("cuda/%s/interception/%s", variant, build));
}

static struct run steps(const char *options, const char *build, const char *list)
{
    return run_checked("%s -- %s %s", options, program(build), list);
}

static long repeats_on(const struct run *result, const char *stream)
{
    long repeats = 0;
    size_t i;
    json_t *finding;
    json_array_foreach(json_object_get(result->json, "findings"), i, finding)
    {
        if (strcmp(string_of(operation_of(finding, 0), "stream"), stream) == 0)
            repeats += number_of(finding, "count");
    }
    return repeats;
}

TEST each_policy_bars_its_streams(const char *build)
{
    NEED_VARIANT();
    /* The steps use stream 0 once, the legacy handle twice and the per-thread handle four times. */
    const char *list = "copy:zero copy:legacy wait:legacy copy:per-thread wait:per-thread "
                       "launch:per-thread launch-config:per-thread copy:created launch:created";
    const long zero_is_legacy = strcmp(build, "legacy") == 0;
    const long legacy = 2 + zero_is_legacy, per_thread = 4 + !zero_is_legacy;
    const struct {
        const char *expect;
        long on_legacy, on_per_thread;
    } policies[] = {{"auto", 0, 0},
                    {"any", 0, 0},
                    {"legacy", 0, per_thread},
                    {"per-thread", legacy, 0},
                    {"non-default", legacy, per_thread}};
    for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
        struct run result = steps(format("--expect=%s", policies[i].expect), build, list);
        ASSERT_STR_EQ("done\n", result.out);
        ASSERT_EQ(policies[i].on_legacy + policies[i].on_per_thread ? 66 : 0, result.status);
        ASSERT_EQ(policies[i].on_legacy, repeats_on(&result, "legacy"));
        ASSERT_EQ(policies[i].on_per_thread, repeats_on(&result, "per-thread"));
        ASSERT_EQ(0, count_findings(&result, NULL, "warning"));
        ASSERT_EQ(legacy, summary_value(&result, "legacy_calls"));
        ASSERT_EQ(per_thread, summary_value(&result, "per_thread_calls"));
        ASSERT_EQ(3, summary_value(&result, "launches"));
    }
    PASS();
}

TEST a_report_names_the_call_and_the_users_line(void)
{
    NEED_VARIANT();
    static const struct {
        const char *function, *api, *kernel;
    } calls[] = {{"step_copy", "cudaMemcpyAsync", ""},
                 {"step_blocking_memset", "cudaMemset", ""},
                 {"step_launch", "cudaLaunchKernel", "idle(int, float)"},
                 {"step_launch_config", "cudaLaunchKernelEx", "idle(int, float)"}};
    struct run result =
        steps("--expect=per-thread", "legacy", "copy blocking-memset launch launch-config queries");
    ASSERT_EQ(4, count_findings(&result, "wrong-stream", "error"));
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        json_t *call = operation_of(json_array_get(json_object_get(result.json, "findings"), i), 0);
        json_t *top = json_array_get(json_object_get(call, "frames"), 0);
        ASSERT_CONTAINS(string_of(call, "api"), calls[i].api);
        ASSERT_STR_EQ(calls[i].kernel, string_of(call, "kernel"));
        ASSERT_STR_EQ(calls[i].function, string_of(top, "function"));
        ASSERT_CONTAINS(string_of(top, "file"), "streams.cu");
        ASSERT(number_of(top, "line") > 0);
    }
    ASSERT_CONTAINS(result.err,
                    "cudaMemcpyAsync ran on the legacy default stream; expected per-thread");
    ASSERT_CONTAINS(result.err, "legacy was built without --default-stream per-thread");
    PASS();
}

TEST repeats_fold_and_each_call_counts_once(void)
{
    NEED_VARIANT();
    struct run once = steps("--expect=non-default", "legacy", "copy");
    struct run many = steps("--expect=non-default", "legacy", "copy-1000");
    ASSERT_EQ(1, count_findings(&many, NULL, NULL));
    ASSERT_EQ(1000, repeats_on(&many, "legacy"));
    ASSERT_EQ(999, summary_value(&many, "calls") - summary_value(&once, "calls"));
    ASSERT_EQ(1, occurrences(many.err, "ran on the legacy"));
    PASS();
}

TEST auto_warns_once_when_two_modules_disagree(void)
{
    NEED_VARIANT();
    struct run result = steps("", "per-thread", "copy library launch library copy");
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(1, count_findings(&result, NULL, NULL));
    json_t *finding = find_finding(&result, "wrong-stream", "warning", "library_clear");
    ASSERT(find_frame(finding, "step_copy"));
    ASSERT_CONTAINS(string_of(finding, "message"), "liblegacy.so");
    ASSERT_EQ(66, steps("--fail-on=warning", "per-thread", "copy library").status);
    PASS();
}

TEST auto_is_silent_when_nothing_disagrees(void)
{
    NEED_VARIANT();
    const char *suppress =
        format("--suppressions=%s", scratch_file("rules", "wrong-stream:library_clear\n"));
    const struct run results[] = {
        steps("", "legacy", "copy library"),
        steps("", "per-thread", "copy library:per-thread library:legacy library:created"),
        steps("", "per-thread", "copy peer-copy"), /* it has no per-thread twin */
        steps("", "per-thread", "copy ignore library heed"),
        steps(suppress, "per-thread", "library copy library"),
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        ASSERT_STR_EQ("done\n", results[i].out);
        ASSERT_EQ(0, count_findings(&results[i], NULL, NULL));
    }
    PASS();
}

TEST a_call_without_a_twin_is_legacy_in_every_build(void)
{
    NEED_VARIANT();
    struct run result =
        steps("--expect=per-thread", "per-thread", "peer-copy peer-copy:per-thread");
    ASSERT_EQ(1, repeats_on(&result, "legacy"));
    ASSERT_CONTAINS(result.err, "in every build");
    PASS();
}

TEST expect_push_allows_one_stream_on_its_thread(void)
{
    NEED_VARIANT();
    struct run result = steps("--expect=any", "per-thread",
                              "push:created copy:created count copy:other count copy count "
                              "push:zero copy:per-thread count pop copy:created count "
                              "copy-on-thread:other count pop copy:other count");
    ASSERT_STR_EQ("errors 0\nerrors 1\nerrors 2\nerrors 2\nerrors 2\nerrors 2\nerrors 2\ndone\n",
                  result.out);
    ASSERT_EQ(66, result.status);
    PASS();
}

TEST ignore_nests_and_covers_only_its_thread(void)
{
    NEED_VARIANT();
    const char *list = "ignore ignore copy heed copy count copy-on-thread count heed copy count";
    ASSERT_STR_EQ("errors 0\nerrors 1\nerrors 2\ndone\n",
                  steps("--expect=non-default", "legacy", list).out);
    ASSERT_STR_EQ("errors 0\nerrors 0\nerrors 0\ndone\n",
                  run("%s push:created %s pop", program("legacy"), list).out);
    PASS();
}

TEST default_stream_changes_zero_as_a_rebuild_would(void)
{
    NEED_VARIANT();
    const char *list = "copy launch launch-config blocking-memset wait library "
                       "copy:legacy copy:per-thread copy:created peer-copy";
    struct run forward = steps("--default-stream=per-thread", "legacy", list);
    ASSERT_STR_EQ("done\n", forward.out);
    ASSERT_EQ(7, summary_value(&forward, "per_thread_calls"));
    ASSERT_EQ(2, summary_value(&forward, "legacy_calls")); /* the handle, and the peer copy */
    struct run back = steps("--default-stream=legacy", "per-thread", list);
    ASSERT_EQ(1, summary_value(&back, "per_thread_calls"));
    ASSERT_EQ(8, summary_value(&back, "legacy_calls"));
    ASSERT_EQ(0, count_findings(&forward, NULL, NULL) + count_findings(&back, NULL, NULL));
    PASS();
}

TEST default_stream_reaches_the_twin_symbol(void)
{
    const char *log = format("%s/calls", scratch_folder());
    run_checked_with(format("STANDIN_LOG=%s", log), "--default-stream=per-thread -- %s %s",
                     program("legacy"), "launch launch:legacy blocking-memset");
    ASSERT_EQ(1, occurrences(read_file(log), "\ncuLaunchKernel_ptsz "));
    ASSERT_EQ(1, occurrences(read_file(log), "\ncuLaunchKernel "));
    ASSERT_EQ(1, occurrences(read_file(log), "\ncuMemsetD8_v2_ptds "));
    PASS();
}

/* With no driver, or no device, NVIDIA's runtime fails each call before it reaches one. */
TEST the_real_runtime_is_checked_without_a_driver(void)
{
    const char *prefix = "CUDA_VISIBLE_DEVICES=";
    const char *path = built("cuda/gpu-shared/interception/no_driver");
    struct run bare = run("%s %s", prefix, path);
    struct run checked = run_checked_with(prefix, "--expect=per-thread -- %s", path);
    ASSERT_EQ(4, occurrences(bare.out, "\n"));
    ASSERT_STR_EQ(bare.out, checked.out);
    ASSERT_EQ(2, count_findings(&checked, "wrong-stream", "error"));
    ASSERT_CONTAINS(checked.err, "cudaMemcpyAsync ran on the legacy");
    PASS();
}

#define RUN_IN_VARIANT(test)                                                                       \
    do {                                                                                           \
        greatest_set_test_suffix(variant);                                                         \
        RUN_TEST(test);                                                                            \
    } while (0)

SUITE(one_variant)
{
    greatest_set_test_suffix(format("%s_legacy", variant));
    RUN_TEST1(each_policy_bars_its_streams, "legacy");
    greatest_set_test_suffix(format("%s_per-thread", variant));
    RUN_TEST1(each_policy_bars_its_streams, "per-thread");
    RUN_IN_VARIANT(a_report_names_the_call_and_the_users_line);
    RUN_IN_VARIANT(repeats_fold_and_each_call_counts_once);
    RUN_IN_VARIANT(auto_warns_once_when_two_modules_disagree);
    RUN_IN_VARIANT(auto_is_silent_when_nothing_disagrees);
    RUN_IN_VARIANT(a_call_without_a_twin_is_legacy_in_every_build);
    RUN_IN_VARIANT(expect_push_allows_one_stream_on_its_thread);
    RUN_IN_VARIANT(ignore_nests_and_covers_only_its_thread);
    RUN_IN_VARIANT(default_stream_changes_zero_as_a_rebuild_would);
    if (contains(variant, "standin"))
        RUN_IN_VARIANT(default_stream_reaches_the_twin_symbol);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    static const char *const variants[] = {"standin-static", "standin-shared", "gpu-static",
                                           "gpu-shared"};
    GREATEST_MAIN_BEGIN();
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        variant = variants[i];
        RUN_SUITE(one_variant);
    }
    RUN_TEST(the_real_runtime_is_checked_without_a_driver);
    GREATEST_MAIN_END();
}
