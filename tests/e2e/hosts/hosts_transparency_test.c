/* A checked program cannot tell that it is checked. */
#include "tests/hosts/check.h"

#define ON_ONE_CPU "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')"

static const char *transparency(const char *variant, const char *scenario)
{
    return format("%s %s", host(variant, "transparency"), scenario);
}

TEST errno_dlerror_and_last_error_survive_a_finding(const char *variant)
{
    CHECK_CALL(
        sees_and_harms_nothing(variant, transparency(variant, "error_state"), "error_state"));
    ASSERT_CONTAINS(faulty_run.out, "dlerror: /no/such/library.so");
    ASSERT_CONTAINS(faulty_run.out, "last error: 101\n");
    PASS();
}

TEST own_queries_do_not_break_a_capture(const char *variant)
{
    return sees_and_harms_nothing(variant, transparency(variant, "capture"), "capture");
}

TEST no_lock_is_held_across_a_wait(const char *variant)
{
    return sees_and_harms_nothing(variant, transparency(variant, "call_during_wait"),
                                  "call_during_wait");
}

/* libunwind's _Unwind_* would displace libgcc's, and pthread_exit would skip destructors. */
TEST programs_unwinder_stays_in_place(const char *variant)
{
    CHECK_CALL(sees_and_harms_nothing(variant, transparency(variant, "unwinding"), "exit_thread"));
    ASSERT_CONTAINS(faulty_run.out, "destructor ran");
    ASSERT_CONTAINS(faulty_run.out, "libunwind is global: 0");
    PASS();
}

TEST upload_is_judged_after_the_main_thread_has_ended(const char *variant, const char *when)
{
    NEED_VARIANT(variant);
    /* Started through PATH, the program's name does not lead to its file. */
    const char *command =
        format("env PATH='%s' transparency upload_outlives_main %s", host(variant, ""), when);
    struct run clean = run_checked("-- %s", command),
               faulty = run_checked_with("FAULT=1", "-- %s", command);
    ASSERT_EQ_FMT(0, clean.status, "%d");
    ASSERT_EQ(0, count_findings(&clean, NULL, NULL));
    ASSERT(find_finding(&faulty, "host-buffer", "error", "begin_upload"));
    PASS();
}

TEST library_needs_only_libc_and_exports_no_unwinder(void)
{
    struct run needed = run("readelf -d %s | grep NEEDED", CHECKER);
    ASSERT_CONTAINS(needed.out, "libc.so");
    ASSERT_STR_EQ("", run("readelf -d %s | grep NEEDED | grep -v -E '(libc|libdl|libpthread|"
                          "libgcc_s|ld-linux.*)\\.so'",
                          CHECKER)
                          .out);
    struct run exported = run("nm -D --defined-only %s | grep -v -E ' (_*cu|libcudart)'", CHECKER);
    ASSERT_CONTAINS(exported.out, "dlsym");
    ASSERT_LACKS(exported.out, "_Unwind_");
    ASSERT_LACKS(exported.out, "unw_");
    PASS();
}

TEST bad_arguments_give_the_same_results(const char *variant, const char *pointer)
{
    NEED_VARIANT(variant);
    const char *command = format("%s %s", transparency(variant, "bad_arguments"), pointer);
    struct run unchecked = run("ulimit -c 0; %s", command);
    ASSERT_CONTAINS(unchecked.out, "cudaLaunchHostFunc");
    struct run checked = run_checked_with("ulimit -c 0;", "--fail-on=never -- %s", command);
    ASSERT_STR_EQ(unchecked.out, checked.out);
    ASSERT_GT(summary_value(&checked, "processes"), 0);
    PASS();
}

TEST a_clerk_lives_only_during_long_streaks(const char *variant, const char *limiter, int clerks)
{
    NEED_VARIANT(variant);
    SKIP_UNLESS(!clerks || run("test $(OMP_NUM_THREADS= nproc) -gt 1").status == 0,
                "needs two CPUs");
    struct run result = run_checked("-- %s %s count", limiter, host(variant, "long_streak"));
    ASSERT_STR_EQ(format("before: 0\nduring: %d\nafter: 0\n", clerks), result.out);
    ASSERT_EQ(0, count_findings(&result, NULL, NULL));
    PASS();
}

TEST a_clerk_changes_nothing_and_loses_no_warning(const char *variant, const char *scenario)
{
    NEED_VARIANT(variant);
    const char *command = format("%s %s", host(variant, "long_streak"), scenario);
    struct run unchecked = run("%s", command), clean = run_checked("-- %s", command),
               faulty = run_checked_with("FAULT=1", "-- %s", command);
    ASSERT_CONTAINS(unchecked.out, ": 0\n");
    ASSERT_STR_EQ(unchecked.out, clean.out);
    ASSERT_EQ(0, count_findings(&clean, NULL, NULL));
    ASSERT_EQ(1, count_findings(&faulty, "race", "warning"));
    ASSERT_CONTAINS(faulty.err, "launch_streak");
    PASS();
}

TEST program_without_cuda_is_left_alone(const char *program, const char *arguments)
{
    SKIP_UNLESS(have_program(program), format("%s is not installed", program));
    const char *folder = scratch_folder();
    struct run unchecked = run("%s %s", program, arguments);
    struct run checked = run("cd %s && TMPDIR=$PWD %s %s %s", folder, bare_preload("log_dir=logs"),
                             program, arguments);
    ASSERT_EQ_FMT(0, checked.status, "%d");
    ASSERT_STR_EQ(unchecked.out, checked.out);
    ASSERT_STR_EQ(unchecked.err, checked.err);
    ASSERT_EQ(0, count_files(folder));
    PASS();
}

SUITE(with_cuda)
{
    RUN_ON_EVERY_VARIANT(errno_dlerror_and_last_error_survive_a_finding);
    RUN_ON_MOST_VARIANTS(own_queries_do_not_break_a_capture);
    RUN_ON_MOST_VARIANTS(no_lock_is_held_across_a_wait);
    RUN_WITH_RUNTIME("static", programs_unwinder_stays_in_place);
    RUN_WITH_RUNTIME("static", upload_is_judged_after_the_main_thread_has_ended, "begun-before");
    RUN_WITH_RUNTIME("static", upload_is_judged_after_the_main_thread_has_ended, "begun-after");
    RUN_WITH_RUNTIME("static", a_clerk_lives_only_during_long_streaks, "", 1);
    RUN_ON("standin-static", a_clerk_lives_only_during_long_streaks, ON_ONE_CPU, 0);
    RUN_WITH_RUNTIME("static", a_clerk_changes_nothing_and_loses_no_warning, "blocked_signal");
    RUN_WITH_RUNTIME("static", a_clerk_changes_nothing_and_loses_no_warning, "fork");
    RUN_TEST(library_needs_only_libc_and_exports_no_unwinder);
    RUN_WITH_RUNTIME("shared", bad_arguments_give_the_same_results, "0");
    RUN_WITH_RUNTIME("shared", bad_arguments_give_the_same_results, "0xdead0000");
}

SUITE(without_cuda)
{
    static const char *const commands[][2] = {
        {"sh", "-c 'echo one | cat; (exit 3); echo $?'"},
        {"make", "-f /dev/null --eval 'all: ; @echo made'"},
        {"cmake", "-E echo configured"},
        {"python3", "-c 'import ctypes, ssl; print(hasattr(ctypes.CDLL(None), \"cuMemFree\"))'"},
        {"java", "-version"},
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        RUN_ON(commands[i][0], program_without_cuda_is_left_alone, commands[i][1]);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(with_cuda);
    RUN_SUITE(without_cuda);
    GREATEST_MAIN_END();
}
