/* Random programs go through the engine and through a naive reference, which keeps every operation
 * as a node with all its ancestors and every access as a set of bytes. They must find the same
 * pairs. SEEDS=N in the environment runs more programs. */
#include "tests/unit/engine/fake_driver.h"
#include "tests/unit/engine/fake_report.h"

#include <stdlib.h>

enum {
    STEPS = 120,
    NODES = 4 * STEPS,
    CONTEXTS = 2,
    THREADS = 2,
    CREATED = 4,
    EVENTS = 3,
    BYTES = 128,
};

struct node {
    bool follows[NODES]; /* itself included */
    int context;         /* -1 for the host's own nodes, and for snapshots */
    int stream;          /* never reused */
    bool blocking, legacy;
    stack_id stack;
    bool recorded, finished;
    int generation; /* of the pool's buffer, or 0 for the plain one */
    bool is_lifetime;
    struct region regions[2]; /* read and written */
    bool bytes[2][BYTES];
};

struct stream {
    handle id;
    int number, context, thread;
    bool blocking;
};

static struct {
    uint64_t random;
    struct node nodes[NODES];
    int count, host, barriers[CONTEXTS], recorded[EVENTS], stream_count, generation;
    struct stream streams[CONTEXTS * (1 + THREADS) + CREATED];
    handle events[EVENTS];
    uintptr_t plain, pool, host_memory;
    bool pool_is_live, destroyed[NODES];
    struct operation sync; /* one that has begun, and what it covers */
    int sync_covers;
    struct host_call *function;
    int function_node;
} world;

static int pick(int count)
{
    world.random = world.random * 6364136223846793005U + 1442695040888963407U;
    return (int)((world.random >> 33) % (uint64_t)count);
}

/* Node 0 is the start, which everything follows. */
static void add_edge(int from, int to)
{
    for (int i = 0; i < world.count; i++)
        world.nodes[to].follows[i] |= world.nodes[from].follows[i];
}

static int add_node(void)
{
    int index = world.count++;
    world.nodes[index] = (struct node){.context = -1, .stream = -1};
    world.nodes[index].follows[index] = true;
    return index;
}

static void host_learns(int node)
{
    int host = add_node();
    add_edge(world.host, host);
    add_edge(node, host);
    world.host = host;
}

/* A node behind the stream's work; with `implicit`, behind all that its next work waits for. */
static int snapshot(const struct stream *stream, bool implicit)
{
    int index = add_node();
    for (int i = 0; i < index; i++) {
        const struct node *other = &world.nodes[i];
        bool tied = other->context == stream->context && other->blocking && stream->blocking &&
                    (other->legacy || stream->id == STREAM_LEGACY);
        if (other->stream == stream->number || (implicit && tied))
            add_edge(i, index);
    }
    if (implicit)
        add_edge(world.barriers[stream->context], index);
    return index;
}

static int context_snapshot(int context)
{
    int index = add_node();
    add_edge(world.barriers[context], index);
    for (int i = 0; i < index; i++)
        if (world.nodes[i].context == context)
            add_edge(i, index);
    return index;
}

/* After the call, whose backtrace it takes. */
static int enqueue(const struct stream *stream)
{
    int index = snapshot(stream, true);
    struct node *node = &world.nodes[index];
    add_edge(world.host, index);
    node->context = stream->context;
    node->stream = stream->number;
    node->blocking = stream->blocking;
    node->legacy = stream->id == STREAM_LEGACY;
    node->stack = caller.last_stack;
    return index;
}

static void touch(int index, bool writes, struct region region)
{
    struct node *node = &world.nodes[index];
    uintptr_t base = region.address >= world.pool ? world.pool : world.plain;
    node->generation = base == world.pool ? world.generation : 0;
    node->regions[writes] = region;
    for (size_t slice = 0; slice < region.slices; slice++)
        for (size_t row = 0; row < region.rows; row++)
            memset(&node->bytes[writes][region.address - base + slice * region.slice_pitch +
                                        row * region.row_pitch],
                   true, region.width);
}

static uintptr_t any_buffer(void)
{
    return world.pool_is_live && pick(2) ? world.pool : world.plain;
}

/* No two of these shapes hold the same bytes. */
static struct region any_region(uintptr_t buffer)
{
    struct region region = bytes_at(buffer + 8 * (size_t)pick(8), 12 + 8 * (size_t)pick(3));
    if (pick(3) == 0) {
        region.width = 3;
        region.rows = 2;
        region.row_pitch = 4 + 4 * (size_t)pick(4);
        region.slices = 1 + (size_t)pick(2);
        region.slice_pitch = region.slices > 1 ? 36 : 0;
    }
    return region;
}

static void do_memset(struct stream *stream)
{
    struct region region = any_region(any_buffer());
    transfer((struct transfer){.destination = region}, stream->id, pick(2) ? OP_BLOCKING : 0);
    touch(enqueue(stream), true, region);
}

static void do_download(struct stream *stream)
{
    struct region region = any_region(any_buffer());
    struct region array = {.width = 64, .kind = MEMORY_ARRAY};
    bool to_host = pick(4) == 0;
    transfer((struct transfer){to_host ? bytes_at(world.host_memory, 64) : array, region, 0},
             stream->id, 0);
    int index = enqueue(stream);
    touch(index, false, region);
    world.nodes[index].finished = to_host;
    if (to_host)
        host_learns(index);
}

static void do_staged_upload(struct stream *stream)
{
    struct region region = bytes_at(any_buffer() + 8 * (size_t)pick(8), 9);
    transfer((struct transfer){region, bytes_at(world.host_memory, 9), 0}, stream->id, OP_BLOCKING);
    host_learns(snapshot(stream, true));
    touch(enqueue(stream), true, region);
}

static void do_kernel(struct stream *stream)
{
    struct region region = bytes_at(any_buffer() + (size_t)pick(100), 8);
    size_t shift = region.address % 64;
    region.width = shift > 56 ? 64 - shift : 8;
    bool writes = pick(2);
    struct touched touched = {region.address - shift, (uint64_t)0xff << shift, 1,
                              writes ? ACCESS_WRITE : ACCESS_READ, 0};
    if (!fake.options.exact)
        return;
    recorded_launch(&functor, 0, stream->id, &touched, 1);
    int index = enqueue(stream);
    touch(index, writes, region);
    world.nodes[index].recorded = true;
}

static void do_pool(struct stream *stream)
{
    if (world.pool_is_live) {
        release(world.pool, ALLOCATOR_PLAIN, stream->id);
    } else {
        if (fake.options.exact && world.generation)
            world.pool += SIZE; /* a launch is not held to the start of a forgotten allocation */
        allocate(world.pool, SIZE, MEMORY_DEVICE, ALLOCATOR_POOL, stream->id);
        world.generation++;
    }
    world.pool_is_live = !world.pool_is_live;
    int index = enqueue(stream);
    touch(index, true, bytes_at(world.pool, BYTES));
    world.nodes[index].is_lifetime = true;
}

static void do_record(struct stream *stream)
{
    int event = pick(EVENTS);
    bool of_context = pick(8) == 0;
    call((struct operation){of_context ? OP_CONTEXT_RECORD : OP_EVENT_RECORD,
                            .stream = of_context ? 0 : stream->id, .event = world.events[event]});
    world.recorded[event] = of_context ? context_snapshot(stream->context) : enqueue(stream);
}

static void do_wait(struct stream *stream)
{
    int event = pick(EVENTS);
    if (pick(8)) {
        wait_for(world.events[event], stream->id);
        add_edge(world.recorded[event], enqueue(stream));
        return;
    }
    call((struct operation){OP_CONTEXT_WAIT, .event = world.events[event]});
    int barrier = add_node();
    add_edge(world.barriers[stream->context], barrier);
    add_edge(world.recorded[event], barrier);
    world.barriers[stream->context] = barrier;
}

/* Other steps come between its beginning and its end, as if from other threads. */
static void do_sync(struct stream *stream)
{
    if (world.sync.type) {
        end_call(&world.sync);
        if (!world.sync.result)
            host_learns(world.sync_covers);
        world.sync.type = OP_OTHER;
        return;
    }
    int event = pick(EVENTS), sort = pick(5);
    if (sort == 0) {
        world.sync = (struct operation){.type = OP_CONTEXT_SYNC};
        world.sync_covers = context_snapshot(stream->context);
    } else if (sort < 3) {
        world.sync = (struct operation){OP_EVENT_QUERY, .event = world.events[event]};
        world.sync_covers = world.recorded[event];
    } else {
        world.sync = (struct operation){OP_STREAM_QUERY, .stream = stream->id};
        world.sync_covers = snapshot(stream, stream->id == STREAM_LEGACY);
    }
    world.sync.result = sort && pick(4) == 0 ? 600 : 0;
    begin_call(&world.sync);
}

static void do_host_function(struct stream *stream)
{
    if (world.function) {
        run_host_function(world.function);
        host_learns(world.function_node);
        world.function = NULL;
    } else {
        world.function = host_function(stream->id);
        world.function_node = enqueue(stream);
    }
}

static void do_recreate(struct stream *stream)
{
    if (stream->id <= STREAM_PER_THREAD)
        return;
    if (stream->number)
        call((struct operation){OP_STREAM_DESTROY, .stream = stream->id});
    world.destroyed[stream->number] = true;
    stream->blocking = pick(2);
    stream->number = ++world.stream_count;
    call((struct operation){OP_STREAM_CREATE, stream->blocking ? 0 : OP_NON_BLOCKING,
                            .stream = stream->id});
}

static struct stream *use(struct stream *stream)
{
    caller.context = 0x100 * (handle)(1 + stream->context);
    caller.thread = stream->thread ? stream->thread : 1 + pick(THREADS);
    return stream;
}

static void start_world(uint64_t seed, bool exact)
{
    fake_start(NULL);
    fake.options.exact = exact;
    memset(&world, 0, sizeof world);
    world.random = seed;
    add_node();
    world.plain = on_device();
    world.pool = device_address(STEPS * SIZE);
    world.host_memory = pageable(SIZE);
    for (int i = 0; i < EVENTS; i++)
        world.events[i] = new_event();
    struct stream *stream = world.streams;
    for (int context = 0; context < CONTEXTS; context++)
        for (int thread = 0; thread <= THREADS; thread++)
            *stream++ = (struct stream){thread ? STREAM_PER_THREAD : STREAM_LEGACY,
                                        ++world.stream_count, context, thread, true};
    for (int i = 0; i < CREATED; i++, stream++) {
        *stream = (struct stream){.id = new_handle(), .context = i == 0};
        do_recreate(use(stream));
    }
}

static void run_program(void)
{
    static void (*const steps[])(struct stream *) = {
        do_memset, do_memset, do_memset, do_download,      do_download, do_staged_upload, do_kernel,
        do_kernel, do_pool,   do_record, do_record,        do_record,   do_wait,          do_wait,
        do_wait,   do_sync,   do_sync,   do_host_function, do_recreate};
    for (int i = 0; i < STEPS; i++)
        steps[pick(COUNT_OF(steps))](use(&world.streams[pick(COUNT_OF(world.streams))]));
    if (world.sync.type)
        do_sync(NULL);
    if (world.function)
        do_host_function(NULL);
    engine_finish();
}

static bool collide(const struct node *a, const struct node *b)
{
    for (int i = 0; a->generation == b->generation && i < BYTES; i++)
        if ((a->bytes[1][i] && (b->bytes[0][i] || b->bytes[1][i])) ||
            (a->bytes[0][i] && b->bytes[1][i]))
            return true;
    return false;
}

enum fate { KEPT, REPLACED, MAY_BE_REPLACED };

/* The engine keeps only a stream's latest copy or memset of a region. A stream that follows all of
 * a destroyed one may count as the same. */
static enum fate fate_of(int earlier, int later)
{
    const struct node *node = &world.nodes[earlier];
    enum fate fate = KEPT;
    if (node->recorded || node->is_lifetime || world.nodes[later].recorded)
        return KEPT;
    for (int i = earlier + 1; i < later; i++) {
        const struct node *other = &world.nodes[i];
        if (!other->follows[earlier] || other->recorded || other->is_lifetime || other->finished ||
            other->generation != node->generation ||
            memcmp(other->bytes, node->bytes, sizeof node->bytes) != 0)
            continue;
        if (other->stream == node->stream)
            return REPLACED;
        if (world.destroyed[node->stream])
            fate = MAY_BE_REPLACED;
    }
    return fate;
}

static bool was_reported(const struct node *earlier, const struct node *later)
{
    for (size_t i = 0; i < findings.count; i++)
        if (findings.pairs[i][0] == later->stack && findings.pairs[i][1] == earlier->stack)
            return true;
    return false;
}

static size_t pairs_found;

TEST findings_match_the_reference(void)
{
    size_t expected = 0;
    for (int later = 0; later < world.count; later++) {
        for (int earlier = 0; earlier < later; earlier++) {
            const struct node *first = &world.nodes[earlier], *second = &world.nodes[later];
            if (second->follows[earlier] || !collide(first, second))
                continue;
            enum fate fate = fate_of(earlier, later);
            if (fate == REPLACED || (fate == MAY_BE_REPLACED && !was_reported(first, second)))
                continue;
            ASSERTm("an unordered pair was missed", was_reported(first, second));
            expected++;
        }
    }
    ASSERT_EQ_FMT(expected, findings.count, "%zu");
    pairs_found += expected;
    PASS();
}

TEST engine_agrees_with_graph_reachability(bool exact)
{
    const char *wanted = getenv("SEEDS");
    uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : 200;
    pairs_found = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        start_world(seed, exact);
        run_program();
        enum greatest_test_res outcome = findings_match_the_reference();
        if (outcome != GREATEST_TEST_RES_PASS)
            printf("with seed %llu\n", (unsigned long long)seed);
        CHECK_CALL(outcome);
    }
    ASSERT_GT(pairs_found, 10 * seeds);
    PASS();
}

SUITE(property)
{
    greatest_set_test_suffix("inferred");
    RUN_TEST1(engine_agrees_with_graph_reachability, false);
    greatest_set_test_suffix("exact");
    RUN_TEST1(engine_agrees_with_graph_reachability, true);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(property);
    GREATEST_MAIN_END();
}
