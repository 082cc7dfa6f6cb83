/* Tables stay bounded, and a full one or a lack of memory gives a note and never a false error. */
#include "src/engine/turn.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

static size_t allocations, successes_left = SIZE_MAX;

/* The linker sends the engine's allocations here. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
void *__real_lasting_allocate(size_t size);

static bool may_allocate(void)
{
    allocations++;
    return successes_left-- != 0;
}

void *__wrap_malloc(size_t size)
{
    allocations++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
    return may_allocate() ? __real_reallocarray(old, count, size) : NULL;
}

void *__wrap_lasting_allocate(size_t size)
{
    return may_allocate() ? __real_lasting_allocate(size) : NULL;
}

/* A correct program that leans on most tables. */
static void busy_program(void)
{
    uintptr_t data = on_device(), host = pinned();
    handle previous = new_stream();
    const uintptr_t words[2] = {data};
    const struct graph_node nodes[] = {{1, OP_KERNEL, .launch = launch_of(&reader, words)},
                                       {2, OP_COPY, .transfer = copy_of(on_device(), data, SIZE)}};
    handle graph = instantiate(nodes, 2, NULL, 0);
    for (int i = 0; i < 6; i++) {
        handle stream = new_stream();
        join(previous, stream);
        clear(on_device(), previous);
        call((struct operation){OP_STREAM_DESTROY, .stream = previous});
        uintptr_t scratch = from_pool(stream);
        copy(scratch, pinned(), stream);
        recorded_launch(&writer, data, stream, &(struct touched){data, 1, 1, ACCESS_WRITE, 0}, 1);
        launch_graph(graph, stream);
        release(scratch, ALLOCATOR_PLAIN, stream);
        copy(i ? pinned() : host, data, stream);
        previous = stream;
    }
    copy(data, host, previous);
    scribble(host); /* as the first download does when it lands */
    sync_device();
    engine_finish();
}

TEST full_table_is_noted_once(enum limit limit)
{
    fake.options.exact = true;
    limits[limit] = 2;
    busy_program();
    ASSERT_STR_EQ("", verdicts());
    ASSERT_EQ(1, occurrences(notes_text(), "reached the limit of 2 "));
    PASS();
}

TEST no_limit_is_near_in_ordinary_use(void)
{
    busy_program();
    ASSERT_STR_EQ("", verdicts());
    ASSERT_STR_EQ("", notes_text());
    PASS();
}

TEST any_allocation_may_fail(void)
{
    for (size_t nth = 0;; nth++) {
        fake_start(NULL);
        fake.options.exact = true;
        successes_left = nth;
        busy_program();
        bool failed = successes_left > nth;
        successes_left = SIZE_MAX;
        ASSERT_STR_EQ("", verdicts());
        if (!failed)
            PASS();
        ASSERT_EQ(1, occurrences(notes_text(), "out of memory"));
    }
}

TEST checking_goes_on_after_old_work_is_forgotten(void)
{
    limits[LIMIT_ENDED_LANES] = limits[LIMIT_ACCESSES] = 4;
    for (int i = 0; i < 20; i++) {
        handle stream = new_stream();
        clear(on_device(), stream);
        call((struct operation){OP_STREAM_DESTROY, .stream = stream});
    }
    uintptr_t data = on_device();
    clear(data, new_stream());
    clear(data, new_stream());
    ASSERT_STR_EQ("error race unordered", verdicts());
    PASS();
}

TEST steady_launches_neither_allocate_nor_ask_the_driver(bool synchronize)
{
    handle streams[] = {new_blocking_stream(), STREAM_LEGACY, STREAM_PER_THREAD, STREAM_LEGACY};
    uintptr_t in = on_device(), out = on_device();
    size_t allocations_before = 0, queries_before = 0;
    for (size_t i = 0; i < 60000; i++) {
        if (i == 40000) {
            allocations_before = allocations;
            queries_before = fake.queries;
        }
        launch(&reader, in + i % 16, out, streams[i % COUNT_OF(streams)]);
        if (synchronize && i % 100 == 0)
            sync_stream(streams[0]);
    }
    ASSERT_EQ_FMT(allocations_before, allocations, "%zu");
    ASSERT_EQ(queries_before, fake.queries);
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

TEST finished_work_is_retired(void)
{
    const size_t size = 1 << 20;
    uintptr_t pool = allocate(device_address(size), size, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
    uintptr_t host = pinned();
    fake.options.exact = true;
    for (uintptr_t i = 0; i < 20000; i++) {
        handle stream = new_stream();
        copy(pool + i, host, stream);
        recorded_launch(&writer, pool + i, stream, NULL, 0);
        sync_stream(stream);
        call((struct operation){OP_STREAM_DESTROY, .stream = stream});
        call((struct operation){OP_STREAM_CREATE, .stream = stream});
    }
    const struct model *model = engine.model;
    ASSERT_EQ(1, model->order.lane_count);
    ASSERT_LTE(model->accesses.by_age.count, 4096);
    ASSERT_EQ(0, watches_count(&model->watches));
    ASSERT_EQ(0, model->history.episodes.count);
    ASSERT_STR_EQ("", notes_text());
    PASS();
}

TEST finished_accesses_of_a_staging_buffer_make_way(void)
{
    handle stream = new_stream(), other = new_stream();
    uintptr_t staging = on_device();
    for (uintptr_t i = 0; i < 100; i++) {
        transfer(copy_of(staging + i, 0, 1), stream, 0);
        sync_stream(stream);
    }
    ASSERT_LTE(engine.model->accesses.by_age.count, 64);
    transfer(copy_of(staging, 0, 1), stream, 0);
    for (uintptr_t i = 1; i < 100; i++) {
        transfer(copy_of(staging + i, 0, 1), other, 0);
        sync_stream(other);
    }
    ASSERT_STR_EQ("", verdicts());
    transfer(copy_of(staging, 0, 1), other, 0); /* the first stream's is unfinished, and stayed */
    ASSERT_CONTAINS(verdicts(), "error race");
    PASS();
}

TEST overlapping_windows_do_not_pile_up(void)
{
    handle stream = new_stream();
    uintptr_t pool = on_device();
    limits[LIMIT_OVERLAPS] = 8;
    transfer(copy_of(pool + SIZE - 1, 0, 1), new_stream(), 0);
    for (uintptr_t i = 0; i < 100; i++)
        transfer(copy_of(pool + i, 0, SIZE / 2), stream, 0);
    ASSERT_LTE(engine.model->accesses.by_age.count, 10);
    ASSERT_EQ(1, occurrences(notes_text(), "reached the limit of 8 "));
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

/* With so low a limit, a search that looked at the other tiles, or at other reads, would reach it.
 */
TEST unfinished_neighbours_are_not_searched(bool tiles, bool bug)
{
    enum { COUNT = 2000, WIDTH = 16, PITCH = COUNT * WIDTH, ROWS = 8, BYTES = PITCH * ROWS };
    handle streams[] = {new_stream(), new_stream()};
    uintptr_t data = allocate(device_address(BYTES), BYTES, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
    limits[LIMIT_OVERLAPS] = 2;
    for (uintptr_t i = 0; i < COUNT; i++) {
        struct region tile = {data + i * WIDTH, WIDTH, ROWS, PITCH, .slices = 1};
        struct transfer window = copy_of(data + BYTES - (1 + i % 2) * PITCH, data + i, PITCH);
        transfer(tiles ? (struct transfer){.destination = tile} : window, streams[i % 2], 0);
    }
    ASSERT_STR_EQ("", notes_text());
    if (bug)
        transfer(copy_of(data + PITCH + (tiles ? 0 : COUNT - 2), 0, 1), streams[tiles], 0);
    ASSERT_STR_EQ(bug ? "error race unordered" : "", verdicts());
    PASS();
}

TEST temporary_streams_share_a_lane(void)
{
    handle main_stream = new_stream();
    uintptr_t data = on_device();
    for (int i = 0; i < 2000; i++) {
        handle side = new_stream();
        join(main_stream, side);
        clear(data, side);
        join(side, main_stream);
        call((struct operation){OP_STREAM_DESTROY, .stream = side});
    }
    ASSERT_EQ(2, engine.model->order.lane_count);
    clear(data, new_stream());
    ASSERT_STR_EQ("error race unordered", verdicts());
    PASS();
}

TEST child_of_a_fork_starts_empty(void)
{
    uintptr_t data = on_device();
    clear(data, new_stream());
    ASSERT(engine_leave_parent());
    engine_restart();
    clear(allocate(data, SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0), new_stream());
    ASSERT_EQ(1, engine.model->order.busy.count);
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

#define RUN_LIMIT_TEST(limit)                                                                      \
    greatest_set_test_suffix(#limit);                                                              \
    RUN_TEST1(full_table_is_noted_once, LIMIT_##limit)

SUITE(bounded)
{
    SET_SETUP(fake_start, NULL);
    RUN_LIMIT_TEST(HANDLES);
    RUN_LIMIT_TEST(ALLOCATIONS);
    RUN_LIMIT_TEST(LANES);
    RUN_LIMIT_TEST(ENDED_LANES);
    RUN_LIMIT_TEST(DEAD_HANDLES);
    RUN_LIMIT_TEST(FREED);
    RUN_LIMIT_TEST(ACCESSES);
    RUN_LIMIT_TEST(WATCHES);
    RUN_LIMIT_TEST(GRAPH_NODES);
    RUN_LIMIT_TEST(GRAPH_ORDER);
    RUN_LIMIT_TEST(HISTORY);
    RUN_LIMIT_TEST(HISTORY_RUNS);
    RUN_TEST(no_limit_is_near_in_ordinary_use);
    RUN_TEST(any_allocation_may_fail);
    RUN_TEST(checking_goes_on_after_old_work_is_forgotten);
    RUN_TEST1(steady_launches_neither_allocate_nor_ask_the_driver, false);
    RUN_TEST1(steady_launches_neither_allocate_nor_ask_the_driver, true);
    RUN_TEST(finished_work_is_retired);
    RUN_TEST(finished_accesses_of_a_staging_buffer_make_way);
    RUN_TEST(overlapping_windows_do_not_pile_up);
    for (int variant = 0; variant < 4; variant++)
        RUN_TESTp(unfinished_neighbours_are_not_searched, variant & 1, variant & 2);
    RUN_TEST(temporary_streams_share_a_lane);
    RUN_TEST(child_of_a_fork_starts_empty);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(bounded);
    GREATEST_MAIN_END();
}
