/* The device-fault check, with and without --blame. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define FAULT "error device-fault sticky-error"

static void fail(int result)
{
    call((struct operation){OP_CONTEXT_SYNC, .result = result});
}

static uint32_t progress(uint32_t lane)
{
    return fake.progress[lane];
}

static void start_blame(void)
{
    fake.options.blame = true;
    fake.backend.progress = progress;
}

static void finishes(struct operation op)
{
    fake.progress[op.lane] = op.tick;
}

TEST other_errors_are_no_fault(void)
{
    launch(&writer, 0, 0, new_stream());
    fail(1);
    fail(701);
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

TEST lists_only_unfinished_work(void)
{
    handle stream = new_stream();
    launch(&reader, 0, 0, stream);
    sync_stream(stream);
    launch(&writer, 0, 0, stream);
    launch(&functor, 0, 0, new_stream());
    fail(716);
    ASSERT_STR_EQ(FAULT, verdicts());
    ASSERT_CONTAINS(findings_text(), "a misaligned address (error 716)");
    ASSERT_CONTAINS(findings_text(), "probably not the cause: 2 operations");
    ASSERT_CONTAINS(findings_text(), writer.name);
    ASSERT_CONTAINS(findings_text(), functor.name);
    ASSERT_LACKS(findings_text(), reader.name);
    PASS();
}

TEST long_lists_are_capped(void)
{
    handle stream = new_stream();
    for (int i = 0; i < 5000; i++)
        launch(&writer, 0, 0, stream);
    fail(700);
    ASSERT_CONTAINS(findings_text(), "more than 4096 operations");
    ASSERT_EQ(24, occurrences(findings_text(), "unfinished:"));
    PASS();
}

TEST follow_on_errors_are_counted_and_checking_stops(void)
{
    uintptr_t data = on_device();
    for (int i = 0; i < 4; i++)
        fail(700);
    clear(data, new_stream());
    clear(data, new_stream());
    engine_finish();
    ASSERT_STR_EQ(FAULT, verdicts());
    ASSERT_CONTAINS(notes_text(), "3 later calls failed");
    PASS();
}

TEST unreported_fault_still_says_that_checking_stopped(void)
{
    fake.options.checks = 1U << KIND_RACE;
    fail(700);
    engine_finish();
    ASSERT_STR_EQ("", verdicts());
    ASSERT_CONTAINS(notes_text(), "1 call failed with a device fault; ordering was not checked");
    PASS();
}

TEST points_to_a_changed_host_buffer(void)
{
    uintptr_t host = pinned();
    copy(on_device(), host, new_stream());
    scribble(host);
    fail(700);
    ASSERT_STR_EQ("error host-buffer source-changed; " FAULT, verdicts());
    ASSERT_CONTAINS(findings_text(), "likely cause, the earlier host-buffer finding");
    PASS();
}

TEST does_not_point_to_the_catch_all(void)
{
    uintptr_t data = on_device();
    clear(data, STREAM_LEGACY);
    sync_device();
    launch(&functor, data, 0, new_stream());
    launch(&functor, data, 0, new_stream());
    fail(700);
    ASSERT_STR_EQ("warning race shared-arguments; " FAULT, verdicts());
    ASSERT_LACKS(findings_text(), "likely cause");
    PASS();
}

TEST blame_names_one_launch_with_its_arguments(void)
{
    start_blame();
    handle stream = new_stream();
    uintptr_t data = on_device();
    finishes(launch(&functor, 0, 0, stream));
    record(new_event(), stream);
    launch(&reader, data + 4, (uintptr_t)-2, stream);
    launch(&writer, 0, 0, stream);
    finishes(launch(&writer, 0, 0, new_stream()));
    fail(716);
    ASSERT_EQ(1, occurrences(findings_text(), "running:"));
    ASSERT_CONTAINS(findings_text(), "grid (4, 2, 1), block (256, 1, 1)");
    ASSERT_CONTAINS(findings_text(), "offset 4 of allocation 1 (1024 bytes)\nargument 1: -2 ");
    ASSERT_CONTAINS(findings_text(), "allocated: cuCall allocation 1");
    ASSERT_CONTAINS(findings_text(), "compute-sanitizer --kernel-name kne=_Z6readerPKiPi ");
    PASS();
}

TEST blame_shows_where_a_pointer_in_a_struct_was_freed(void)
{
    start_blame();
    uintptr_t data = on_device();
    release(data, ALLOCATOR_PLAIN, 0);
    launch(&functor, 0, data, new_stream());
    fail(700);
    ASSERT_CONTAINS(findings_text(), "at byte 8: ");
    ASSERT_CONTAINS(findings_text(), "freed before this call");
    ASSERT_CONTAINS(findings_text(), "freed: cuCall allocation 1");
    PASS();
}

TEST blame_gives_a_candidate_for_each_busy_stream(void)
{
    start_blame();
    launch(&writer, 0, 0, new_stream());
    launch_graph(instantiate(NULL, 0, NULL, 0), new_stream());
    fail(700);
    ASSERT_EQ(2, occurrences(findings_text(), "running:"));
    ASSERT_CONTAINS(findings_text(), "one of this graph's nodes");
    PASS();
}

SUITE(device_fault)
{
    SET_SETUP(fake_start, NULL);
    RUN_TEST(other_errors_are_no_fault);
    RUN_TEST(lists_only_unfinished_work);
    RUN_TEST(long_lists_are_capped);
    RUN_TEST(follow_on_errors_are_counted_and_checking_stops);
    RUN_TEST(unreported_fault_still_says_that_checking_stopped);
    RUN_TEST(points_to_a_changed_host_buffer);
    RUN_TEST(does_not_point_to_the_catch_all);
    RUN_TEST(blame_names_one_launch_with_its_arguments);
    RUN_TEST(blame_shows_where_a_pointer_in_a_struct_was_freed);
    RUN_TEST(blame_gives_a_candidate_for_each_busy_stream);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(device_fault);
    GREATEST_MAIN_END();
}
