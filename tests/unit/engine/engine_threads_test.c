/* Many threads in the engine at once. */
#include "src/engine/turn.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 1500 };

static handle context;
static uintptr_t shared;
static void (*body)(void);

static void *thread_main(void *id)
{
    caller = (struct fake_caller){.context = context, .thread = (int)(intptr_t)id};
    body();
    return NULL;
}

static void run_threads(void (*each)(void), intptr_t count)
{
    pthread_t threads[THREADS];
    context = caller.context;
    body = each;
    for (intptr_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, thread_main, (void *)(i + 2));
    for (intptr_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void pipeline(void)
{
    handle side = new_blocking_stream();
    uintptr_t host = pinned(), data = on_device();
    for (int i = 0; i < ROUNDS; i++) {
        scribble(host);
        copy(data, host, STREAM_PER_THREAD);
        join(STREAM_PER_THREAD, side);
        launch(&reader, shared, data, side);
        if (i % 3 == 0)
            run_host_function(host_function(side));
        else if (i % 3 == 1)
            sync_device();
        else
            blocking_copy(host, data, STREAM_LEGACY);
    }
}

TEST correct_pipelines_are_silent(void)
{
    shared = on_device();
    run_threads(pipeline, THREADS);
    engine_finish();
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

/* Like the driver, it hands out again at once whatever has just been given back. */
static pthread_mutex_t recycling = PTHREAD_MUTEX_INITIALIZER;
static struct resources {
    handle stream;
    uintptr_t address;
} spare[THREADS];
static size_t spare_count;

static void recycle(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&recycling);
        struct resources mine = spare_count
                                    ? spare[--spare_count]
                                    : (struct resources){new_handle(), device_address(SIZE)};
        pthread_mutex_unlock(&recycling);
        call((struct operation){OP_STREAM_CREATE, OP_NON_BLOCKING, .stream = mine.stream});
        clear(allocate(mine.address, SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0), mine.stream);
        struct operation destroy = {OP_STREAM_DESTROY, .stream = mine.stream};
        struct operation free = {OP_FREE, .address = mine.address};
        begin_call(&destroy);
        begin_call(&free);
        pthread_mutex_lock(&recycling);
        spare[spare_count++] = mine;
        pthread_mutex_unlock(&recycling);
        sched_yield();
        end_call(&destroy);
        end_call(&free);
    }
}

TEST handles_and_addresses_pass_between_threads(void)
{
    run_threads(recycle, THREADS);
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

static void clear_shared(void)
{
    clear(shared, STREAM_PER_THREAD);
}

TEST every_pair_of_racing_threads_is_found(void)
{
    shared = on_device();
    run_threads(clear_shared, THREADS);
    ASSERT_EQ_FMT((size_t)THREADS * (THREADS - 1) / 2, findings.count, "%zu");
    PASS();
}

TEST reused_thread_id_gets_a_new_stream(void)
{
    shared = on_device();
    run_threads(clear_shared, 1);
    run_threads(clear_shared, 1);
    ASSERT_STR_EQ("error race unordered", verdicts());
    sync_device();
    ASSERT_EQ(engine.model->order.lane_count, engine.model->order.spare.count);
    PASS();
}

TEST host_function_may_run_before_its_enqueue_returns(void)
{
    handle stream = new_stream();
    uintptr_t host = pinned(), data = on_device();
    copy(data, host, stream);
    struct operation enqueue = {OP_HOST_FUNCTION, .stream = stream};
    begin_call(&enqueue);
    run_host_function(enqueue.host_call);
    scribble(host);
    clear(data, new_stream());
    end_call(&enqueue);
    sync_device();
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

TEST work_enqueued_during_a_record_is_not_taken_for_done(void)
{
    uintptr_t host = pinned(), data = on_device();
    struct operation record = {OP_EVENT_RECORD, .stream = STREAM_LEGACY, .event = new_event()};
    begin_call(&record);
    copy(host, data, STREAM_LEGACY);
    end_call(&record);
    call((struct operation){OP_EVENT_SYNC, .event = record.event});
    copy(data, host, STREAM_LEGACY);
    scribble(host); /* as the download does when it lands */
    sync_device();
    ASSERT_STR_EQ("", verdicts());
    PASS();
}

/* The record that began first returns last. */
static void records_of_one_event_overlap(bool bug)
{
    handle first = new_stream(), then = new_stream();
    uintptr_t data = on_device();
    struct operation slow = {OP_EVENT_RECORD, .stream = first, .event = new_event()};
    begin_call(&slow);
    clear(data, first);
    if (!bug)
        record(slow.event, first);
    end_call(&slow);
    wait_for(slow.event, then);
    clear(data, then);
}

static void event_is_recorded_during_a_wait(bool bug)
{
    handle first = new_stream(), then = new_stream();
    uintptr_t data = on_device();
    struct operation wait = {OP_EVENT_WAIT, .stream = then, .event = new_event()};
    clear(data, first);
    if (!bug)
        record(wait.event, first);
    begin_call(&wait);
    record(wait.event, first);
    end_call(&wait);
    clear(data, then);
}

/* Another thread acts before a graph's launch returns. Only a host node can have told it to. */
static void act_during_a_launch(bool bug, void (*act)(uintptr_t data))
{
    uintptr_t data = on_device();
    const struct graph_node nodes[] = {{1, OP_MEMSET, .transfer = copy_of(data, 0, SIZE)},
                                       {2, .type = bug ? OP_ENQUEUE : OP_HOST_FUNCTION}};
    struct operation launch = {OP_GRAPH_LAUNCH, .stream = new_stream(),
                               .graph = instantiate(nodes, 2, &(struct graph_edge){0, 1}, 1)};
    begin_call(&launch);
    act(data);
    end_call(&launch);
}

static void free_now(uintptr_t data)
{
    release(data, ALLOCATOR_PLAIN, 0);
}

static void reallocate(uintptr_t data)
{
    free_now(data);
    allocate(data, SIZE, MEMORY_DEVICE, ALLOCATOR_POOL, new_stream());
}

static void memory_is_freed_on_a_signal(bool bug)
{
    act_during_a_launch(bug, free_now);
}

static void address_is_reused_on_a_signal(bool bug)
{
    act_during_a_launch(bug, reallocate);
}

/* The launch reaches the driver before the download, so waiting for it does not end the download.
 */
static const char *change_behind_an_overtaken_launch(bool of_the_download)
{
    handle blocking = new_blocking_stream();
    uintptr_t both_ways = pinned(), data = on_device(), words[2] = {0};
    uintptr_t source = of_the_download ? both_ways : pinned();
    struct operation slow = {OP_KERNEL, .stream = blocking, .launch = launch_of(&writer, words)};
    begin_call(&slow);
    struct fake_caller launcher = caller;
    caller.thread++;
    copy(both_ways, data, STREAM_LEGACY);
    caller = launcher;
    end_call(&slow);
    sync_stream(blocking);
    copy(data, source, STREAM_LEGACY);
    scribble(source);
    sync_device();
    return verdicts();
}

TEST download_that_only_passes_for_done_is_no_error(void)
{
    ASSERT_STR_EQ("warning host-buffer source-changed", change_behind_an_overtaken_launch(true));
    ASSERT_CONTAINS(findings_text(), "harmless if an earlier download");
    PASS();
}

TEST source_that_takes_no_downloads_is_still_certain(void)
{
    ASSERT_STR_EQ("error host-buffer source-changed", change_behind_an_overtaken_launch(false));
    PASS();
}

enum { UPLOADS = SIZE };

static struct {
    handle stream;
    uintptr_t sources; /* a byte for each upload */
    pthread_t comparer;
    _Atomic int compared;
    _Atomic bool let_in;
} long_hold;

/* Keeps the lock until the other thread sleeps on it, or has had its turn. */
static const void *view_slowly(uintptr_t address)
{
    if (pthread_equal(pthread_self(), long_hold.comparer)) {
        long_hold.compared++;
        while (!long_hold.let_in && !engine_lock_state.front.has_sleepers)
            sched_yield();
    }
    return (const void *)address;
}

static void *wait_and_reuse_sources(void *compared_before_turn)
{
    caller = (struct fake_caller){.context = context, .thread = 2};
    while (!long_hold.compared)
        sched_yield();
    new_event();
    *(int *)compared_before_turn = long_hold.compared;
    long_hold.let_in = true;
    sync_stream(long_hold.stream);
    scribble(long_hold.sources + UPLOADS - 1);
    return NULL;
}

TEST other_threads_get_turns_while_many_sources_are_compared(bool bug)
{
    uintptr_t data = on_device();
    long_hold = (typeof(long_hold)){
        .stream = new_stream(), .sources = pinned(), .comparer = pthread_self()};
    context = caller.context;
    for (uintptr_t i = 0; i < UPLOADS; i++)
        transfer(copy_of(data, long_hold.sources + i, 1), long_hold.stream, 0);
    if (bug)
        scribble(long_hold.sources + UPLOADS - 1);
    engine.model->reader.pinned = view_slowly;
    pthread_t other;
    int compared_before_turn;
    pthread_create(&other, NULL, wait_and_reuse_sources, &compared_before_turn);
    sync_stream(long_hold.stream);
    pthread_join(other, NULL);
    ASSERT(compared_before_turn < UPLOADS);
    ASSERT_STR_EQ(bug ? "error host-buffer source-changed" : "", verdicts());
    PASS();
}

SUITE(overlapping_calls)
{
    static const struct twins table[] = {
        TWINS(records_of_one_event_overlap, "error race unordered", NULL),
        TWINS(event_is_recorded_during_a_wait, "error race unordered", NULL),
        TWINS(memory_is_freed_on_a_signal, "error use-after-free already-freed", NULL),
        TWINS(address_is_reused_on_a_signal, "error use-after-free before-allocation", NULL),
    };
    run_twins(table, COUNT_OF(table));
}

enum { STRUCT_WORDS = 64 };
static const struct kernel_parameter one_struct[] = {{0, STRUCT_WORDS *WORD}};
static struct kernel sized_kernel = {"_Z5sized4Args",    true,       1,
                                     STRUCT_WORDS *WORD, one_struct, NULL};
static struct memory_info (*describe_at_once)(uintptr_t address);

static void launch_with_a_size(void)
{
    const uintptr_t words[STRUCT_WORDS] = {[STRUCT_WORDS - 3] = 1 << 20};
    call((struct operation){OP_KERNEL, .stream = STREAM_LEGACY,
                            .launch = launch_of(&sized_kernel, words)});
}

static struct memory_info describe_after_another_launch(uintptr_t address)
{
    fake.backend.describe_memory = describe_at_once;
    run_threads(launch_with_a_size, 1);
    return describe_at_once(address);
}

/* The other thread learns that the word is no pointer while this one asks the driver about it. */
TEST two_threads_make_a_kernels_first_launch(void)
{
    describe_at_once = fake.backend.describe_memory;
    fake.backend.describe_memory = describe_after_another_launch;
    launch_with_a_size();
    ASSERT_EQ(0, ((const struct kernel_facts *)sized_kernel.facts)->slot_count);
    PASS();
}

SUITE(threads)
{
    SET_SETUP(fake_start, NULL);
    RUN_TEST(correct_pipelines_are_silent);
    RUN_TEST(handles_and_addresses_pass_between_threads);
    RUN_TEST(every_pair_of_racing_threads_is_found);
    RUN_TEST(two_threads_make_a_kernels_first_launch);
    RUN_TEST(reused_thread_id_gets_a_new_stream);
    RUN_TEST(work_enqueued_during_a_record_is_not_taken_for_done);
    RUN_TEST(download_that_only_passes_for_done_is_no_error);
    RUN_TEST(source_that_takes_no_downloads_is_still_certain);
    RUN_TEST(host_function_may_run_before_its_enqueue_returns);
    RUN_TEST1(other_threads_get_turns_while_many_sources_are_compared, false);
    RUN_TEST1(other_threads_get_turns_while_many_sources_are_compared, true);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(threads);
    RUN_SUITE(overlapping_calls);
    GREATEST_MAIN_END();
}
