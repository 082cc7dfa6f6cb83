/* The checker beside other tools that also take over a process. */
#include "tests/hosts/check.h"

#define NEED_BUILT(path) SKIP_UNLESS(file_exists(path), "the compiler lacks this sanitizer")

static enum greatest_test_res sanitized_build(const char *variant, const char *name)
{
    NEED_VARIANT(variant);
    const char *program = host(variant, name);
    NEED_BUILT(program);
    /* The driver maps memory into ASan's shadow gap. */
    const char *command = format("env ASAN_OPTIONS=protect_shadow_gap=0 %s threads", program);
    CHECK_CALL(sees_and_harms_nothing(variant, command, "fill_on_thread"));
    ASSERT_LACKS(faulty_run.err, "Sanitizer");
    const json_t *finding = find_finding(&faulty_run, NULL, NULL, NULL);
    ASSERT_CONTAINS(string_of(find_frame(finding, "fill_with_runtime"), "file"), "fill_runtime.c");
    PASS();
}

TEST asan_build(const char *variant)
{
    return sanitized_build(variant, "lifecycle_address");
}

TEST tsan_build(const char *variant)
{
    return sanitized_build(variant, "lifecycle_thread");
}

/* ASan refuses to start unless it is first in the preload list. */
TEST asan_starts_under_the_launcher_and_still_works(void)
{
    const char *program = host("standin-static", "lifecycle_address");
    NEED_BUILT(program);
    struct run result =
        run_checked_with("FAULT=1", "--expect=per-thread %s overflow_heap x", program);
    ASSERT_CONTAINS(result.err, "AddressSanitizer: heap-buffer-overflow");
    ASSERT_EQ(1, count_findings(&result, "wrong-stream", "error"));
    PASS();
}

TEST asan_starts_under_a_bare_preload(void)
{
    const char *program = host("standin-static", "lifecycle_address");
    NEED_BUILT(program);
    struct run result = run("FAULT=1 ASAN_OPTIONS=verify_asan_link_order=0 %s %s plain",
                            bare_preload("expect=per-thread"), program);
    ASSERT_EQ_FMT(FINDINGS_STATUS, result.status, "%d");
    ASSERT_CONTAINS(result.err, "fill_with_runtime");
    PASS();
}

TEST compute_sanitizer(const char *variant)
{
    NEED_GPU();
    NEED_PROGRAM("compute-sanitizer");
    const char *command = format("compute-sanitizer %s launch", host(variant, "transparency"));
    CHECK_CALL(sees_and_harms_nothing(variant, command, "launch"));
    ASSERT_CONTAINS(faulty_run.out, "ERROR SUMMARY: 0 errors");
    PASS();
}

TEST debugger_stops_at_the_faulty_call(const char *variant, const char *debugger)
{
    NEED_VARIANT(variant);
    SKIP_UNLESS(have_program(debugger), format("%s is not installed", debugger));
    const char *arguments = format("--expect=per-thread --on-error=trap -- %s -nx -batch -ex run "
                                   "-ex backtrace -ex continue --args %s plain",
                                   debugger, host(variant, "lifecycle"));
    struct run clean = run_checked("%s", arguments);
    ASSERT_CONTAINS(clean.out, "exited normally");
    ASSERT_LACKS(clean.out, "SIGTRAP");

    struct run faulty = run_checked_with("FAULT=1", "%s", arguments);
    ASSERT_CONTAINS(faulty.out, "SIGTRAP");
    ASSERT_CONTAINS(faulty.out, "in fill_with_runtime ()");
    ASSERT_CONTAINS(faulty.out, "filled with 42");
    ASSERT_EQ(1, count_findings(&faulty, "wrong-stream", "error"));
    PASS();
}

static enum greatest_test_res both_preloads_saw_one_call(struct run result)
{
    ASSERT_EQ_FMT(FINDINGS_STATUS, result.status, "%d");
    ASSERT_STR_EQ("the other preload saw a memset\nfilled with 42\n", result.out);
    ASSERT_EQ(1, occurrences(result.err, "error: wrong-stream"));
    ASSERT_CONTAINS(result.err, "fill_with_driver");
    PASS();
}

TEST second_preload_in_either_order(const char *variant)
{
    NEED_VARIANT(variant);
    const char *other = plain_host("libother_preload.so");
    const char *command = format("%s contexts", host(variant, "lifecycle"));
    const char *settings = "FAULT=1 STREAMSAN_OPTIONS=expect=per-thread";
    CHECK_CALL(both_preloads_saw_one_call(
        run("%s LD_PRELOAD=%s:%s %s", settings, CHECKER, other, command)));
    CHECK_CALL(both_preloads_saw_one_call(
        run("%s LD_PRELOAD=%s:%s %s", settings, other, CHECKER, command)));
    return both_preloads_saw_one_call(
        run("FAULT=1 LD_PRELOAD=%s %s --expect=per-thread %s", other, LAUNCHER, command));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_ON_MOST_VARIANTS(asan_build);
    RUN_ON_MOST_VARIANTS(tsan_build);
    RUN_TEST(asan_starts_under_the_launcher_and_still_works);
    RUN_TEST(asan_starts_under_a_bare_preload);
    RUN_ON("gpu-static", compute_sanitizer);
    RUN_ON("standin-static", debugger_stops_at_the_faulty_call, "gdb");
    RUN_ON("gpu-static", debugger_stops_at_the_faulty_call, "cuda-gdb");
    RUN_WITH_RUNTIME("shared", second_preload_in_either_order);
    GREATEST_MAIN_END();
}
