/* The checker through a process's life: before and after main, threads, fork, exec and resets. */
#include "tests/hosts/check.h"

static const char *lifecycle(const char *variant, const char *scenario)
{
    return format("%s %s", host(variant, "lifecycle"), scenario);
}

static long repeats(const struct run *result)
{
    return number_of(find_finding(result, "wrong-stream", NULL, NULL), "count");
}

TEST call_from_a_library_constructor(const char *variant)
{
    return sees_and_harms_nothing(variant,
                                  format("env CALL_EARLY=1 %s", lifecycle(variant, "idle")),
                                  "in_library_constructor");
}

TEST call_from_a_library_destructor(const char *variant)
{
    return sees_and_harms_nothing(variant, format("env CALL_LATE=1 %s", lifecycle(variant, "idle")),
                                  "in_library_destructor");
}

TEST call_after_main(const char *variant)
{
    return sees_and_harms_nothing(variant, lifecycle(variant, "after_main"), "fill_with_runtime");
}

TEST bare_preload_fails_a_run(const char *variant, const char *setting, const char *scenario)
{
    const char *command = format("%s %s %s", setting, bare_preload("expect=per-thread"),
                                 lifecycle(variant, scenario));
    ASSERT_EQ_FMT(0, run("%s", command).status, "%d");
    struct run faulty = run("FAULT=1 %s", command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, faulty.status, "%d");
    ASSERT_CONTAINS(faulty.out, "filled with 42");
    ASSERT_CONTAINS(faulty.err, "error: wrong-stream");
    PASS();
}

TEST calls_from_threads(const char *variant)
{
    CHECK_CALL(sees_and_harms_nothing(variant, lifecycle(variant, "threads"), "fill_on_thread"));
    ASSERT_EQ(1, count_findings(&faulty_run, NULL, NULL));
    ASSERT_EQ_FMT(4L, repeats(&faulty_run), "%ld");
    PASS();
}

TEST forked_child_is_checked(const char *variant)
{
    return sees_and_harms_nothing(variant, lifecycle(variant, "fork_first"), "fork_first");
}

TEST forked_child_starts_with_no_findings(const char *variant)
{
    const char *command = lifecycle(variant, "fork_later");
    CHECK_CALL(sees_and_harms_nothing(variant, command, "fork_later"));
    ASSERT_EQ_FMT(1L, repeats(&faulty_run), "%ld");

    struct run bare = run("FAULT=1 %s %s", bare_preload("expect=per-thread"), command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, bare.status, "%d");
    ASSERT_CONTAINS(bare.out, "errors in the child: 0\nchild: 0\n");
    PASS();
}

TEST forked_child_counts_from_zero(const char *variant)
{
    const char *command = lifecycle(variant, "fork_later call");
    CHECK_CALL(sees_and_harms_nothing(variant, command, "fork_later"));
    ASSERT_EQ_FMT(2L, summary_value(&faulty_run, "processes"), "%ld");

    struct run bare = run("FAULT=1 %s %s", bare_preload("expect=per-thread"), command);
    ASSERT_CONTAINS(bare.out, "child: 0\n");
    ASSERT_CONTAINS(bare.err, "0 errors, 0 warnings; 1 call checked");
    PASS();
}

TEST executed_child_is_checked(const char *variant)
{
    CHECK_CALL(sees_and_harms_nothing(variant, lifecycle(variant, "fork_and_exec"), "plain"));
    ASSERT_EQ_FMT(2L, summary_value(&faulty_run, "processes"), "%ld");
    PASS();
}

TEST finding_outlives_exec(const char *variant)
{
    NEED_VARIANT(variant);
    const char *command = lifecycle(variant, "exec_after_work");
    ASSERT_EQ(0, run_checked("--expect=per-thread %s", command).status);
    struct run faulty = run_checked_with("FAULT=1", "--expect=per-thread %s", command);
    ASSERT_EQ_FMT(FINDINGS_STATUS, faulty.status, "%d");
    ASSERT(find_finding(&faulty, "wrong-stream", "error", "exec_after_work"));
    PASS();
}

TEST fork_while_other_threads_call(const char *variant)
{
    return sees_and_harms_nothing(variant, lifecycle(variant, "fork_while_busy"),
                                  "fork_while_busy");
}

TEST device_reset(const char *variant)
{
    return sees_and_harms_nothing(variant, lifecycle(variant, "reset"), "reset");
}

TEST several_contexts(const char *variant)
{
    return sees_and_harms_nothing(variant, lifecycle(variant, "contexts"), "fill_with_driver");
}

TEST several_devices(const char *variant)
{
    const char *command = format("env STANDIN_DEVICES=3 %s", lifecycle(variant, "devices"));
    CHECK_CALL(sees_and_harms_nothing(variant, command, "devices"));
    ASSERT_EQ_FMT(3L, repeats(&faulty_run), "%ld");
    PASS();
}

TEST old_driver_leaves_only_kernel_memory_unchecked(const char *variant)
{
    const char *command = format("%s launch", host(variant, "transparency"));
    CHECK_CALL(sees_and_harms_nothing(variant, command, "launch"));
    ASSERT_EQ_FMT(0L, summary_value(&faulty_run, "unchecked_launches"), "%ld");

    CHECK_CALL(
        sees_and_harms_nothing(variant, format("env STANDIN_DRIVER=12020 %s", command), "launch"));
    ASSERT_EQ_FMT(1L, summary_value(&faulty_run, "launches"), "%ld");
    ASSERT_EQ_FMT(1L, summary_value(&faulty_run, "unchecked_launches"), "%ld");
    PASS();
}

SUITE(before_and_after_main)
{
    RUN_WITH_RUNTIME("static", call_from_a_library_constructor);
    RUN_WITH_RUNTIME("static", call_from_a_library_destructor);
    RUN_ON_MOST_VARIANTS(call_after_main);
    RUN_ON("standin-static", bare_preload_fails_a_run, "CALL_EARLY=1", "idle");
    RUN_ON("standin-static", bare_preload_fails_a_run, "CALL_LATE=1", "idle");
    RUN_ON("standin-static", bare_preload_fails_a_run, "CALL_EARLY=1 CALL_LATE=1", "plain");
    RUN_ON("standin-shared", bare_preload_fails_a_run, "", "after_main");
}

SUITE(threads_and_processes)
{
    RUN_ON_MOST_VARIANTS(calls_from_threads);
    RUN_ON_MOST_VARIANTS(forked_child_is_checked);
    RUN_WITH_RUNTIME("static", forked_child_starts_with_no_findings);
    RUN_ON("standin-static", forked_child_counts_from_zero);
    RUN_WITH_RUNTIME("static", executed_child_is_checked);
    RUN_WITH_RUNTIME("static", finding_outlives_exec);
    RUN_WITH_RUNTIME("shared", fork_while_other_threads_call);
}

SUITE(devices_and_drivers)
{
    RUN_ON_MOST_VARIANTS(device_reset);
    RUN_WITH_RUNTIME("static", several_contexts);
    RUN_ON("standin-static", several_devices);
    RUN_ON("standin-shared", several_devices);
    RUN_ON("standin-static", old_driver_leaves_only_kernel_memory_unchecked);
    RUN_ON("standin-shared", old_driver_leaves_only_kernel_memory_unchecked);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(before_and_after_main);
    RUN_SUITE(threads_and_processes);
    RUN_SUITE(devices_and_drivers);
    GREATEST_MAIN_END();
}
