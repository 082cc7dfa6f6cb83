#include "tests/intrusive/support.h"

#define FAULTS "intrusive/faults"
#define UNALIGNED_VIEW "cases/vector_load_on_unaligned_view"

static const char *const scenarios[] = {"one_stream",    "per_thread_stream",
                                        "in_a_graph",    "two_busy_streams",
                                        "after_a_reset", "threads_share_a_stream"};

static json_t *fault_of(const struct run *result)
{
    return find_finding(result, "device-fault", "error", NULL);
}

/* The same function launches the same kernel twice; the second time, on a row 4 bytes in. */
static enum greatest_test_res blames_the_second_scan(const struct run *result)
{
    json_t *running = operation_of(fault_of(result), 0);
    ASSERT_CONTAINS(string_of(running, "kernel"), "scan_row_vectorized");
    ASSERT_CONTAINS(string_of(running, "detail"), "offset 4 of");
    ASSERT(find_frame(fault_of(result), "launch_probability_scan"));
    ASSERT_EQ(1, occurrences(result->err, "running:"));
    ASSERT_CONTAINS(result->err, "compute-sanitizer");
    PASS();
}

TEST names_the_unaligned_launch_every_time(void)
{
    NEED_GPU();
    for (int i = 0; i < 20; i++) {
        struct run result = run_checked("--blame -- %s bug", on_gpu(UNALIGNED_VIEW));
        CHECK_CALL(blames_the_second_scan(&result));
    }
    struct run fixed = run_checked("--blame -- %s fix", on_gpu(UNALIGNED_VIEW));
    ASSERT_EQ(0, fixed.status);
    ASSERT_EQ(0, count_findings(&fixed, NULL, NULL));
    PASS();
}

TEST names_the_unaligned_launch_on_the_standin(void)
{
    struct run result = run_checked_with("STANDIN_FAULT=scan_row_vectorized:2", "--blame -- %s bug",
                                         on_standin(UNALIGNED_VIEW));
    CHECK_CALL(blames_the_second_scan(&result));
    PASS();
}

/* The call that meets the error is listed too, and may be any other launch. */
static bool is_blamed(const struct run *result, const char *function)
{
    const json_t *operation;
    for (size_t i = 0; (operation = operation_of(fault_of(result), i)); i++)
        if (strcmp(string_of(operation, "role"), "running") == 0 &&
            find_frame_in(operation, function))
            return true;
    return false;
}

static enum greatest_test_res blames_no_innocent(const struct run *result)
{
    ASSERT(is_blamed(result, "launch_culprit"));
    ASSERT_FALSE(is_blamed(result, "launch_innocents"));
    PASS();
}

TEST names_the_culprit(const char *scenario)
{
    NEED_GPU();
    struct run faulty = run_checked("--blame -- %s %s bug", on_gpu(FAULTS), scenario);
    CHECK_CALL(blames_no_innocent(&faulty));
    if (strcmp(scenario, "two_busy_streams") == 0)
        ASSERT(find_frame(fault_of(&faulty), "launch_bystander"));
    struct run fixed = run_checked("--blame -- %s %s fix", on_gpu(FAULTS), scenario);
    ASSERT_EQ(0, fixed.status);
    ASSERT_EQ(0, count_findings(&fixed, NULL, NULL));
    PASS();
}

TEST names_the_culprit_on_the_standin(const char *scenario, int faulting_store)
{
    const char *fault = format("STANDIN_FAULT=store:%d", faulting_store);
    struct run marked =
        run_checked_with(fault, "--blame -- %s %s bug", on_standin(FAULTS), scenario);
    CHECK_CALL(blames_no_innocent(&marked));
    struct run plain = run_checked_with(fault, "-- %s %s bug", on_standin(FAULTS), scenario);
    ASSERT(find_frame(fault_of(&plain), "launch_innocents"));
    PASS();
}

/* The first launch takes a turn, and the later ones go into the backlog by another way. */
TEST without_it_a_loops_launches_are_one_suspect(void)
{
    struct run result =
        run_checked_with("STANDIN_FAULT=10", "-- %s empty_launches 10", on_standin("bench/loops"));
    ASSERT_EQ(1, occurrences(result.err, "unfinished:"));
    ASSERT_CONTAINS(result.err, "10 times");
    PASS();
}

TEST adds_a_marker_per_launch_and_no_wait(void)
{
    const char *log = scratch_file("calls", "");
    struct run result = run_checked_with(format("STANDIN_LOG=%s", log),
                                         "--blame -- %s one_stream fix", on_standin(FAULTS));
    ASSERT_EQ(0, result.status);
    ASSERT_EQ(summary_value(&result, "launches"),
              occurrences(read_file(log), "cuStreamWriteValue"));
    ASSERT_EQ(1, occurrences(read_file(log), "Synchronize")); /* the program's own */
    PASS();
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(names_the_unaligned_launch_every_time);
    RUN_TEST(names_the_unaligned_launch_on_the_standin);
    RUN_EACH(names_the_culprit, scenarios);
    RUN_TESTp(names_the_culprit_on_the_standin, "one_stream", 21);
    RUN_TESTp(names_the_culprit_on_the_standin, "per_thread_stream", 21);
    RUN_TESTp(names_the_culprit_on_the_standin, "in_a_graph", 22);
    RUN_TESTp(names_the_culprit_on_the_standin, "after_a_reset", 62);
    RUN_TEST(without_it_a_loops_launches_are_one_suspect);
    RUN_TEST(adds_a_marker_per_launch_and_no_wait);
    GREATEST_MAIN_END();
}
