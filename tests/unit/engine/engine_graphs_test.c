/* Capture, and the checks at a graph's launch. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#define RACE "error race unordered"
#define INVALIDATED "error capture invalidated"

static const struct graph_edge chain[] = {{0, 1}, {1, 2}};

static struct graph_node clear_node(handle id, uintptr_t address)
{
    return (struct graph_node){id, OP_MEMSET, .transfer = copy_of(address, 0, SIZE)};
}

static handle graph_of(struct graph_node node)
{
    return instantiate(&node, 1, NULL, 0);
}

static void captured_work_does_not_run(bool bug)
{
    handle origin = new_stream(), side = new_stream();
    uintptr_t data = on_device();
    begin_capture(origin);
    fake.capturing[1] = bug ? 0 : side;
    clear(data, side);
    end_capture(origin, 0);
    clear(data, origin);
}

static void only_the_first_failure_is_reported(bool bug)
{
    handle stream = new_stream();
    begin_capture(stream);
    fake.capture_status = bug ? CAPTURE_INVALIDATED : CAPTURE_ACTIVE;
    call((struct operation){OP_STREAM_SYNC, .stream = stream, .result = 900});
    call((struct operation){OP_ENQUEUE, .stream = stream, .result = bug ? 901 : 0});
    end_capture(stream, bug ? 901 : 0);
}

static void unjoined_fork(bool bug)
{
    handle stream = new_stream();
    begin_capture(stream);
    end_capture(stream, bug ? 904 : 0);
    launch(&writer, 0, 0, STREAM_LEGACY);
}

/* This thread cannot ask about that stream, so the owner's next failure confirms it. */
static void other_thread_breaks_per_thread_capture(bool bug)
{
    begin_capture(STREAM_PER_THREAD);
    caller.thread = 2;
    call((struct operation){OP_ENQUEUE, .stream = STREAM_LEGACY, .result = 906});
    caller.thread = 1;
    end_capture(STREAM_PER_THREAD, bug ? 901 : 0);
}

static void work_escapes_capture(bool bug)
{
    handle stream = new_stream();
    begin_capture(stream);
    launch(&writer, 0, 0, new_stream());
    caller.thread = bug ? 1 : 2;
    launch(&writer, 0, 0, STREAM_LEGACY);
    end_capture(stream, 0);
}

static void captured_source_changes(bool bug)
{
    handle stream = new_stream();
    struct graph_node node = {0x77, OP_COPY,
                              .transfer = copy_of(on_device(), pageable(SIZE), SIZE)};
    begin_capture(stream);
    fake.last_node = node.id;
    transfer(node.transfer, stream, 0);
    end_capture(stream, 0);
    handle graph = graph_of(node);
    if (!bug)
        launch_graph(graph, stream);
    scribble(node.transfer.source.address);
    launch_graph(graph, stream);
}

static void pinned_source_changes_during_launch(bool bug)
{
    handle stream = new_stream();
    uintptr_t host = pinned();
    handle graph =
        graph_of((struct graph_node){1, OP_COPY, .transfer = copy_of(on_device(), host, SIZE)});
    scribble(host);
    launch_graph(graph, stream);
    if (!bug)
        sync_stream(stream);
    scribble(host);
}

static void graph_downloads_into_its_source(bool bug)
{
    uintptr_t host = pinned(), device = on_device();
    const struct graph_node nodes[] = {
        {1, OP_COPY, .transfer = copy_of(device, host, SIZE)},
        {2, OP_COPY, .transfer = copy_of(bug ? pinned() : host, device, SIZE)}};
    launch_graph(instantiate(nodes, 2, chain, 1), new_stream());
    scribble(host);
}

static void host_node_fills_a_source(bool bug)
{
    uintptr_t host = pinned();
    const struct graph_node nodes[] = {{1, bug ? OP_ENQUEUE : OP_HOST_FUNCTION, .event = 0},
                                       {2, OP_COPY, .transfer = copy_of(on_device(), host, SIZE)}};
    launch_graph(instantiate(nodes, 2, chain, 1), new_stream());
    scribble(host);
}

static void block_is_allocated_in_a_capture(bool bug)
{
    handle stream = new_stream();
    uintptr_t block = allocate(on_device(), SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, stream);
    release(block, ALLOCATOR_BLOCK, stream);
    begin_capture(stream);
    if (!bug)
        allocate(block, SIZE, MEMORY_UNKNOWN, ALLOCATOR_BLOCK, stream);
    end_capture(stream, 0);
    launch_graph(graph_of(clear_node(1, block)), stream);
}

static void branches_race(bool bug)
{
    uintptr_t data = on_device();
    const struct graph_node nodes[] = {clear_node(1, data), clear_node(2, data),
                                       clear_node(3, on_device()), clear_node(4, on_device())};
    const struct graph_edge edges[] = {{1, 2}, {2, bug ? 3 : 0}};
    launch_graph(instantiate(nodes, 4, edges, 2), new_stream());
}

static void launches_of_one_graph_are_ordered(bool bug)
{
    struct graph_node node = clear_node(1, on_device());
    handle graph = graph_of(node);
    launch_graph(graph, new_stream());
    launch_graph(bug ? graph_of(node) : graph, new_stream());
}

static void record_node_covers_only_what_precedes_it(bool bug)
{
    handle event = new_event(), other = new_stream();
    uintptr_t before = on_device(), after = on_device();
    const struct graph_node nodes[] = {
        clear_node(1, before), {2, OP_EVENT_RECORD, .event = event}, clear_node(3, after)};
    launch_graph(instantiate(nodes, 3, chain, 2), new_stream());
    wait_for(event, other);
    clear(bug ? after : before, other);
}

static void wait_node_acts_at_launch(bool bug)
{
    handle event = new_event(), other = new_stream();
    uintptr_t data = on_device();
    const struct graph_node nodes[] = {{1, OP_EVENT_WAIT, .event = event}, clear_node(2, data)};
    handle graph = instantiate(nodes, 2, chain, 1);
    clear(data, other);
    record(event, bug ? new_stream() : other);
    launch_graph(graph, new_stream());
}

/* The graph's only node clears memory that is then freed, unless `change` saves it. */
static void replay_after_free(struct operation change, bool bug)
{
    uintptr_t old = on_device();
    struct graph_node replacement = clear_node(change.type == OP_GRAPH_UPDATE ? 9 : 1, on_device());
    change.graph = graph_of(clear_node(1, old));
    change.nodes = &replacement;
    change.node_count = change.node = 1;
    release(old, ALLOCATOR_PLAIN, 0);
    if (!bug)
        call(change);
    launch_graph(change.graph, new_stream());
}

static void node_is_set(bool bug)
{
    replay_after_free((struct operation){.type = OP_GRAPH_SET_NODE}, bug);
}

static void graph_is_updated(bool bug)
{
    replay_after_free((struct operation){.type = OP_GRAPH_UPDATE}, bug);
}

static void node_is_disabled(bool bug)
{
    replay_after_free((struct operation){OP_GRAPH_ENABLE_NODE, .flags = OP_DISABLED}, bug);
}

static void replay_hits_a_newer_allocation(bool bug)
{
    const uintptr_t words[2] = {on_device()};
    struct graph_node node = {1, OP_KERNEL, .launch = launch_of(&writer, words)};
    handle stale = graph_of(node);
    release(words[0], ALLOCATOR_PLAIN, 0);
    allocate(words[0], SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
    launch_graph(bug ? stale : graph_of(node), new_stream());
}

static void graph_memory_lives_from_node_to_node(bool bug)
{
    handle stream = new_stream();
    uintptr_t scratch = device_address(SIZE);
    const struct graph_node nodes[] = {
        {1, OP_ALLOC, .address = scratch, .size = SIZE},
        {2, OP_COPY, .transfer = copy_of(on_device(), scratch, SIZE)},
        {3, OP_FREE, .address = scratch}};
    handle graph = instantiate(nodes, 3, chain, 2);
    launch_graph(graph, stream);
    launch_graph(graph, stream);
    if (bug)
        clear(scratch, stream);
}

static void free_node_runs_beside_a_use(bool bug)
{
    uintptr_t scratch = device_address(SIZE);
    const struct graph_node nodes[] = {{1, OP_ALLOC, .address = scratch, .size = SIZE},
                                       clear_node(2, scratch),
                                       {3, OP_FREE, .address = scratch}};
    const struct graph_edge edges[] = {{0, 1}, {bug ? 0 : 1, 2}};
    launch_graph(instantiate(nodes, 3, edges, 2), new_stream());
}

/* Three unconnected nodes: waiting for either event does not end the download. */
static void upload_follows_a_parallel_download(bool wait_for_second_event, bool bug)
{
    handle stream = new_stream(), events[] = {new_event(), new_event()};
    uintptr_t both_ways = pinned(), data = on_device(), source = bug ? pinned() : both_ways;
    const struct graph_node nodes[] = {{1, OP_COPY, .transfer = copy_of(both_ways, data, SIZE)},
                                       {2, OP_EVENT_RECORD, .event = events[0]},
                                       {3, OP_EVENT_RECORD, .event = events[1]}};
    launch_graph(instantiate(nodes, 3, NULL, 0), stream);
    call((struct operation){OP_EVENT_SYNC, .event = events[wait_for_second_event]});
    copy(data, source, stream);
    scribble(source);
}

static void first_record_node_leaves_a_download_unfinished(bool bug)
{
    upload_follows_a_parallel_download(false, bug);
}

TEST later_record_node_leaves_a_download_in_doubt(void)
{
    fake_start(NULL);
    upload_follows_a_parallel_download(true, false);
    sync_device();
    ASSERT_STR_EQ("warning host-buffer source-changed", verdicts());
    PASS();
}

SUITE(graphs)
{
    RUN_TEST(later_record_node_leaves_a_download_in_doubt);
    static const struct twins table[] = {
        TWINS(captured_work_does_not_run, RACE, NULL),
        TWINS(only_the_first_failure_is_reported, INVALIDATED, "failed with error 900"),
        TWINS(unjoined_fork, INVALIDATED, "joined back"),
        TWINS(other_thread_breaks_per_thread_capture, INVALIDATED, "failed with error 906"),
        TWINS(work_escapes_capture, "warning capture escaped", NULL),
        TWINS(captured_source_changes, "warning host-buffer captured-source", "captured:"),
        TWINS(pinned_source_changes_during_launch, "error host-buffer source-changed", NULL),
        TWINS(graph_downloads_into_its_source, "error host-buffer source-changed", NULL),
        TWINS(host_node_fills_a_source, "error host-buffer source-changed", NULL),
        TWINS(block_is_allocated_in_a_capture, "error use-after-free already-freed", NULL),
        TWINS(branches_race, RACE, "parallel branches"),
        TWINS(launches_of_one_graph_are_ordered, RACE, NULL),
        TWINS(record_node_covers_only_what_precedes_it, RACE, NULL),
        TWINS(first_record_node_leaves_a_download_unfinished, "error host-buffer source-changed",
              NULL),
        TWINS(wait_node_acts_at_launch, RACE, NULL),
        TWINS(node_is_set, "error use-after-free already-freed", "A graph keeps the addresses"),
        TWINS(graph_is_updated, "error use-after-free already-freed", NULL),
        TWINS(node_is_disabled, "error use-after-free already-freed", NULL),
        TWINS(replay_hits_a_newer_allocation, "warning use-after-free already-freed",
              "Another allocation"),
        TWINS(graph_memory_lives_from_node_to_node, "error use-after-free already-freed", NULL),
        TWINS(free_node_runs_beside_a_use, "error use-after-free freed-in-use", "Add an edge"),
    };
    run_twins(table, COUNT_OF(table));
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(graphs);
    GREATEST_MAIN_END();
}
