/* Each doubt turns an error into a warning that says why, and ends with the work that raised it. */
#include "src/model/doubt.h"
#include "src/model/limits.h"
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_guards.h"
#include "tests/unit/engine/fake_report.h"

/* Writes a buffer with a memset or, under --exact, with a recorded kernel. */
static void fill(uintptr_t data, handle stream)
{
    struct touched all = {data, UINT64_MAX, SIZE / 64, ACCESS_WRITE, 0};
    if (fake.options.exact)
        recorded_launch(&functor, 0, stream, &all, 1);
    else
        clear(data, stream);
}

static void race(void)
{
    uintptr_t data = on_device();
    fill(data, new_stream());
    fill(data, new_stream());
}

static void change_under_upload(uintptr_t source)
{
    copy(on_device(), source, new_stream());
    scribble(source);
}

/* In each of these, `holds` is false if the work that raises the doubt is over, or elsewhere. */

static void unseen_wait(bool holds)
{
    uintptr_t data = on_device();
    handle waiter = new_stream();
    call((struct operation){OP_WAIT_UNSEEN, .stream = waiter});
    if (!holds)
        sync_stream(waiter);
    fill(data, new_stream());
    fill(data, waiter);
}

static void device_flag(bool holds)
{
    fake.options.exact = true;
    uintptr_t flag = on_device(), data = on_device();
    const struct touched producer[] = {{flag, 1, 1, ACCESS_ATOMIC, 0},
                                       {data, 1, 1, ACCESS_WRITE, 0}};
    const struct touched consumer[] = {{flag + (holds ? 0 : 64), 1, 1, ACCESS_ATOMIC_READ, 0},
                                       {data, 1, 1, ACCESS_READ, 0}};
    recorded_launch(&functor, 0, new_stream(), producer, 2);
    recorded_launch(&functor, 0, new_stream(), consumer, 2);
}

static void flag(bool holds)
{
    uintptr_t data = on_device();
    handle producer = new_stream();
    if (holds)
        fill(data, producer);
    call((struct operation){OP_SIGNAL, .stream = producer, .address = pinned(), .size = 4});
    if (!holds)
        fill(data, producer);
    fill(data, new_stream());
}

static void host_work(bool holds)
{
    uintptr_t data = on_device();
    handle producer = new_stream(), consumer = new_stream();
    fill(data, producer);
    struct host_call *release = host_function(producer), *wait = host_function(consumer);
    if (!holds)
        run_host_function(wait);
    fill(data, consumer);
    run_host_function(release);
    if (holds)
        run_host_function(wait);
}

/* Another thread downloads on the legacy stream, and a blocking stream seems to wait for that. */
static uintptr_t download_that_passes_for_done(void)
{
    handle blocking = new_blocking_stream();
    uintptr_t pool = pageable(2 * SIZE), data = on_device();
    allocate(pool, 2 * SIZE, MEMORY_PINNED, ALLOCATOR_PLAIN, 0);
    clear(data, blocking);
    caller.thread++;
    copy(pool, data, STREAM_LEGACY);
    caller.thread--;
    clear(data, blocking);
    sync_stream(blocking);
    return pool;
}

static void download(bool holds)
{
    uintptr_t pool = download_that_passes_for_done();
    if (!holds)
        sync_stream(STREAM_LEGACY);
    change_under_upload(pool);
}

static void download_to_other_bytes(bool holds)
{
    change_under_upload(download_that_passes_for_done() + (holds ? 0 : SIZE));
}

static void download_on_a_destroyed_stream(bool holds)
{
    handle blocking = new_blocking_stream();
    uintptr_t buffer = pinned(), data = on_device();
    copy(buffer, data, blocking);
    caller.thread++;
    clear(data, STREAM_LEGACY);
    call((struct operation){OP_STREAM_DESTROY, .stream = blocking});
    sync_stream(STREAM_LEGACY);
    if (!holds)
        sync_device();
    change_under_upload(buffer);
}

static void call_something_unknown(bool holds)
{
    call((struct operation){.type = OP_UNKNOWN});
    if (!holds)
        sync_device();
}

static void unknown_call(bool holds)
{
    call_something_unknown(holds);
    race();
}

static void unknown_call_before_an_upload(bool holds)
{
    call_something_unknown(holds);
    change_under_upload(pinned());
}

static void limit(bool holds)
{
    limits[LIMIT_ENDED_LANES] = 0;
    handle forgotten = new_stream();
    call((struct operation){OP_WAIT_UNSEEN, .stream = forgotten});
    call((struct operation){OP_STREAM_DESTROY, .stream = forgotten});
    if (!holds)
        sync_device();
    race();
}

static void one_read(bool holds)
{
    fake_guards_start();
    uintptr_t result = pinned();
    copy(result, on_device(), new_stream());
    cpu_scans(result, holds ? sizeof(int) : SIZE);
}

static void held_back(bool holds)
{
    fake_guards_start();
    uintptr_t result = pinned();
    handle stream = new_stream();
    struct host_call *gate = host_function(stream);
    copy(result, on_device(), stream);
    if (holds)
        cpu_scans(result, SIZE);
    run_host_function(gate);
    cpu_scans(result, SIZE);
}

static void library_write(bool holds)
{
    uintptr_t source = pinned();
    caller.in_vendor_library = true;
    change_under_upload(source);
    caller.in_vendor_library = holds;
}

static void kernel_write(bool holds)
{
    struct kernel unknown = {0};
    handle stream = new_stream();
    launch(&unknown, 0, 0, stream);
    if (!holds)
        sync_stream(stream);
    change_under_upload(pinned());
}

static void cached(bool holds)
{
    uintptr_t block = on_device();
    struct operation news = {OP_ALLOC, .address = block, .size = SIZE, .allocator = ALLOCATOR_BLOCK,
                             .pool = holds ? POOL_PYTORCH : POOL_RMM};
    call(news);
    handle graph = instantiate(
        &(struct graph_node){.id = 1, OP_MEMSET, .transfer = copy_of(block, 0, SIZE)}, 1, NULL, 0);
    news.type = OP_FREE;
    call(news);
    launch_graph(graph, new_stream());
}

static void new_owner(bool holds)
{
    uintptr_t data = on_device();
    struct graph_node node = {.id = 1, .type = OP_MEMSET, .transfer = copy_of(data, 0, SIZE)};
    handle graph = instantiate(&node, 1, NULL, 0);
    release(data, ALLOCATOR_PLAIN, 0);
    if (holds)
        allocate(data, SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
    launch_graph(graph, new_stream());
}

static void kept_buffer(bool holds)
{
    uintptr_t source = pageable(SIZE);
    struct graph_node node = {
        .id = 1, .type = OP_COPY, .transfer = copy_of(on_device(), source, SIZE)};
    handle graph = instantiate(&node, 1, NULL, 0);
    fake.unmapped = holds ? source : 0;
    launch_graph(graph, new_stream());
}

static void meant_to_escape(bool holds)
{
    uintptr_t data = on_device();
    handle captured = new_stream();
    begin_capture(captured);
    if (!holds)
        end_capture(captured, 0);
    clear(data, STREAM_LEGACY);
    if (holds)
        end_capture(captured, 0);
}

static const struct scenario {
    const char *name;
    void (*program)(bool holds);
    const char *finding, *sentence;
    bool silent_without; /* with no doubt, nothing is wrong */
    enum doubt doubt;
} scenarios[] = {
#define SCENARIO(program, which, ...)                                                              \
    {                                                                                              \
#program, program, .doubt = DOUBT_##which, .finding = __VA_ARGS__                          \
    }
#define RACE "race unordered"
#define CHANGE "host-buffer source-changed"
    SCENARIO(unseen_wait, UNSEEN_WAIT, RACE,
             "a wait for a value, a semaphore or another process gives the order"),
    SCENARIO(device_flag, DEVICE_FLAG, RACE,
             "a kernel waits for the other side through a flag that it polls"),
    SCENARIO(flag, FLAG, RACE, "the host has polled a flag that the stream wrote since"),
    SCENARIO(host_work, HOST_WORK, RACE, "the streams' host functions wait for each other"),
    SCENARIO(download, DOWNLOAD, CHANGE, "an earlier download made the change"),
    SCENARIO(download_to_other_bytes, DOWNLOAD, CHANGE, "an earlier download made the change"),
    SCENARIO(download_on_a_destroyed_stream, DOWNLOAD, CHANGE,
             "an earlier download made the change"),
    SCENARIO(unknown_call, UNKNOWN_CALL, RACE,
             "a call that the checker does not know gave the order, or made the change"),
    SCENARIO(unknown_call_before_an_upload, UNKNOWN_CALL, CHANGE,
             "a call that the checker does not know gave the order, or made the change"),
    SCENARIO(one_read, ONE_READ, "host-access read-too-soon",
             "the read polls a flag, and found it set"),
    SCENARIO(held_back, HELD_BACK, "host-access read-too-soon",
             "the program holds the stream back until the CPU is done with the memory"),
    SCENARIO(limit, LIMIT, RACE, "work that was forgotten at a limit gives the order"),
    SCENARIO(library_write, LIBRARY_WRITE, CHANGE, "the library made the change"),
    SCENARIO(kernel_write, KERNEL_WRITE, CHANGE, "a kernel made the change"),
    SCENARIO(new_owner, NEW_OWNER, "use-after-free already-freed",
             "the graph is meant to use that allocation"),
    SCENARIO(cached, CACHED, "use-after-free already-freed",
             "the pool never hands that block out again"),
    SCENARIO(kept_buffer, KEPT_BUFFER, "host-buffer captured-source",
             "the program keeps a buffer at that address for each launch", .silent_without = true),
    SCENARIO(meant_to_escape, MEANT_TO_ESCAPE, "capture escaped",
             "it is meant to run outside the graph", .silent_without = true),
};

static void run_scenario(const struct scenario *scenario, bool holds, bool recorded)
{
    fake_start(NULL);
    fake.options.exact = recorded;
    scenario->program(holds);
    sync_device();
    engine_finish();
}

/* The sentence is the same whether the accesses come from calls or from recordings. */
TEST doubt_makes_a_warning_while_it_holds(const struct scenario *scenario, bool recorded)
{
    char expected[200];
    run_scenario(scenario, true, recorded);
    snprintf(expected, sizeof expected, "warning %s", scenario->finding);
    ASSERT_STR_EQ(expected, verdicts());
    snprintf(expected, sizeof expected, "evidence: observed; doubt: %s\n", scenario->sentence);
    ASSERT_CONTAINS(findings_text(), expected);

    run_scenario(scenario, false, recorded);
    snprintf(expected, sizeof expected, "error %s", scenario->finding);
    ASSERT_STR_EQ(scenario->silent_without ? "" : expected, verdicts());
    if (!scenario->silent_without)
        ASSERT_CONTAINS(findings_text(), "evidence: observed; doubt: none\n");
    PASS();
}

TEST every_doubt_has_a_scenario(void)
{
    doubt_set covered = 0;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        covered |= scenarios[i].doubt;
    ASSERT_EQ((1U << DOUBT_COUNT) - 1, covered);
    PASS();
}

TEST arguments_alone_are_inferred_or_undecided(struct kernel *kernel, const char *expected)
{
    fake_start(NULL);
    uintptr_t data = on_device();
    handle first = new_stream();
    clear(data, first);
    sync_stream(first);
    copy(on_device(), data, first);
    launch(kernel, data, 0, new_stream());
    engine_finish();
    ASSERT_CONTAINS(findings_text(), expected);
    PASS();
}

SUITE(doubts)
{
    for (size_t i = 0; i < 2 * COUNT_OF(scenarios); i++) {
        greatest_set_test_suffix(scenarios[i / 2].name);
        RUN_TESTp(doubt_makes_a_warning_while_it_holds, &scenarios[i / 2], i % 2);
    }
    RUN_TEST(every_doubt_has_a_scenario);
    RUN_TESTp(arguments_alone_are_inferred_or_undecided, &writer,
              "evidence: inferred; doubt: none");
    RUN_TESTp(arguments_alone_are_inferred_or_undecided, &functor,
              "evidence: undecided; doubt: none");
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(doubts);
    GREATEST_MAIN_END();
}
