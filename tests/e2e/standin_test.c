/* The stand-in answers as a GPU does, and its knobs work. */
#include "tests/support/test.h"

#define MIXED_STREAMS built("cuda/standin-static/cases/ptds_app_passes_zero_to_legacy_lib")
#define MISALIGNED built("cuda/standin-static/cases/vector_load_on_unaligned_view")

TEST answers_are_those_on_record(const char *build)
{
    if (contains(build, "gpu"))
        NEED_GPU();
    struct run result =
        run("'%s' | diff tests/standin/behaviour.txt -", built(format("cuda/%s/behaviour", build)));
    ASSERT_STR_EQ("", result.out);
    ASSERT_EQ(0, result.status);
    PASS();
}

TEST it_says_that_it_was_used(void)
{
    ASSERT_CONTAINS(run("'%s' fix", MIXED_STREAMS).err, "kernel results are unverified");
    ASSERT_STR_EQ("", run("STANDIN_QUIET=1 '%s' fix", MIXED_STREAMS).err);
    PASS();
}

TEST the_log_names_symbols_and_streams(void)
{
    const char *log = scratch_file("log", "");
    ASSERT_EQ(0, run("STANDIN_LOG='%s' '%s' bug", log, MIXED_STREAMS).status);
    ASSERT_EQ(2, occurrences(read_file(log), "cuLaunchKernel_ptsz per-thread\n"));
    ASSERT_EQ(1, occurrences(read_file(log), "cuMemcpyDtoDAsync_v2 legacy\n"));
    PASS();
}

TEST a_fault_surfaces_at_the_next_wait(const char *launch)
{
    struct run result = run("STANDIN_FAULT=%s STANDIN_FAULT_CODE=716 '%s' bug", launch, MISALIGNED);
    ASSERT_CONTAINS(result.err, "cudaStreamSynchronize(s) -> cudaErrorMisalignedAddress");
    ASSERT_EQ(1, occurrences(result.err, "->"));
    PASS();
}

TEST a_launch_that_never_comes_does_not_fault(void)
{
    ASSERT_EQ(0, run("STANDIN_FAULT=scan_row_vectorized:2 '%s' fix", MISALIGNED).status);
    PASS();
}

TEST there_may_be_no_device(void)
{
    ASSERT_CONTAINS(run("STANDIN_DEVICES=0 '%s' fix", MIXED_STREAMS).err, "cudaErrorNoDevice");
    PASS();
}

TEST an_old_driver_is_reached_through_older_symbols(void)
{
    const char *program = built("cuda/standin-static/cases/scratch_shared_between_instances");
    const char *command = "STANDIN_DRIVER=%s STANDIN_LOG=/dev/stdout '%s' fix";
    ASSERT_CONTAINS(run(command, "13000", program).out, "cuCtxSynchronize_v2 -");
    ASSERT_CONTAINS(run(command, "12020", program).out, "cuCtxSynchronize -");
    PASS();
}

TEST the_runtime_is_linked_like_the_real_one(void)
{
    const char *shared = built("cuda/standin/libcudart.so.13");
    ASSERT_CONTAINS(run("readelf -W --dyn-syms '%s'", shared).out,
                    "cudaMemcpy_ptds@@libcudart.so.13");
    ASSERT_LACKS(run("nm -Du '%s'", shared).out, " cu");
    ASSERT_LACKS(run("nm -D '%s'", MIXED_STREAMS).out, " cu");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST1(answers_are_those_on_record, "standin-static");
    RUN_TEST1(answers_are_those_on_record, "standin-shared");
    RUN_TEST1(answers_are_those_on_record, "gpu-static");
    RUN_TEST(it_says_that_it_was_used);
    RUN_TEST(the_log_names_symbols_and_streams);
    RUN_TEST1(a_fault_surfaces_at_the_next_wait, "5");
    RUN_TEST1(a_fault_surfaces_at_the_next_wait, "scan_row_vectorized:2");
    RUN_TEST(a_launch_that_never_comes_does_not_fault);
    RUN_TEST(there_may_be_no_device);
    RUN_TEST(an_old_driver_is_reached_through_older_symbols);
    RUN_TEST(the_runtime_is_linked_like_the_real_one);
    GREATEST_MAIN_END();
}
