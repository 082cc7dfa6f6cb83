/* The benchmark runs and reports. Its figures are never asserted. */
#include "tests/support/test.h"

#define BENCH built("bench/bench")

TEST speed_row_shows_its_target_and_what_was_not_run(void)
{
    struct run result = run("'%s' --standin --quick launch torch race-repeats", BENCH);
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_CONTAINS(result.out, "No GPU is used");
    ASSERT_CONTAINS(result.out, "at most 1.07x: not judged without a GPU");
    ASSERT_CONTAINS(result.out, "Small PyTorch operations (stand-in)\n  not run: needs a GPU");
    ASSERT_CONTAINS(result.out, "2 not judged, 0 failed to run");
    PASS();
}

TEST growth_row_is_measured_at_two_sizes(void)
{
    struct run result = run("'%s' --standin --quick grow-events", BENCH);
    ASSERT_EQ_FMT(0, result.status, "%d");
    ASSERT_CONTAINS(result.out, " 1000 ");
    ASSERT_CONTAINS(result.out, " 10000 ");
    PASS();
}

TEST failed_subject_gives_no_figure(void)
{
    struct run result = run("STANDIN_FAULT=300 '%s' --standin --quick launch", BENCH);
    ASSERT_EQ_FMT(1, result.status, "%d");
    ASSERT_CONTAINS(result.out, "streamsan FAILED");
    ASSERT_LACKS(result.out, " ns");
    PASS();
}

TEST unknown_row_is_refused_with_the_valid_ones(void)
{
    struct run result = run("'%s' lunch", BENCH);
    ASSERT_EQ_FMT(2, result.status, "%d");
    ASSERT_CONTAINS(result.err, "no row is named lunch");
    ASSERT_CONTAINS(result.err, "launch-shared");
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(speed_row_shows_its_target_and_what_was_not_run);
    RUN_TEST(growth_row_is_measured_at_two_sizes);
    RUN_TEST(failed_subject_gives_no_figure);
    RUN_TEST(unknown_row_is_refused_with_the_valid_ones);
    GREATEST_MAIN_END();
}
