#include "tests/unit/engine/fake_driver.h"

#include "src/engine/page_guards.h"
#include "src/engine/routine.h"
#include "src/model/limits.h"
#include "src/model/memory/memory.h"
#include "src/stack/capture/stack.h"
#include "tests/unit/engine/fake_report.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define DEVICE_MEMORY ((uintptr_t)1 << 50)

enum { VENDOR_STACK = 1 << 30, HOST_BYTES = 4 << 20, RECORDINGS = 1024, RECORDED_RUNS = 4 };

struct fake_driver fake;
_Thread_local struct fake_caller caller;
struct kernel writer, reader, functor;

static _Atomic uintptr_t handles, device_bytes, host_bytes;
static _Atomic stack_id stacks;
static _Alignas(4096) unsigned char host_memory[HOST_BYTES];

static struct {
    struct touched touched[RECORDED_RUNS];
    size_t count;
    bool covered;
} recordings[RECORDINGS];
static uint64_t recording_count;

stack_id stack_capture(void)
{
    return caller.last_stack;
}

stack_id stack_capture_briefly(void)
{
    return caller.last_stack;
}

bool stack_in_vendor_library(stack_id stack)
{
    return stack & VENDOR_STACK;
}

static struct memory_info describe_memory(uintptr_t address)
{
    fake.queries++;
    return address - fake.symbol.base < fake.symbol.size
               ? fake.symbol
               : (struct memory_info){.kind = MEMORY_PAGEABLE};
}

static bool context_is_synchronous(void)
{
    return false;
}

static void describe_launch(struct operation *op)
{
    op->launch = caller.launch;
    op->site.stack = caller.last_stack;
}

static struct capture_state capture_state(handle stream)
{
    fake.queries++;
    if (stream != fake.capturing[0] && stream != fake.capturing[1])
        return (struct capture_state){0};
    return (struct capture_state){fake.capture_status, 1, fake.capturing[0], fake.last_node};
}

static bool read_host(void *destination, uintptr_t source, size_t size)
{
    fake.queries++;
    if (source - (uintptr_t)host_memory >= HOST_BYTES || source - fake.unmapped < SIZE)
        return false;
    memcpy(destination, (const void *)source, size);
    return true;
}

static const void *pinned_bytes(uintptr_t address)
{
    if (address - fake.unmapped < SIZE)
        abort(); /* the program would have crashed */
    return (const void *)address;
}

static void *duplicate(const void *bytes, size_t size)
{
    return memcpy(malloc(size), bytes, size);
}

static enum recording_status take_recording(uint64_t recording, struct recorded *recorded)
{
    size_t slot = recording % RECORDINGS;
    if (!recordings[slot].covered)
        return RECORDING_UNCOVERED;
    *recorded = (struct recorded){
        fake.scatter ? duplicate(fake.scatter, fake.scatter_count * sizeof *fake.scatter)
                     : duplicate(recordings[slot].touched, sizeof recordings->touched),
        fake.hidden_count ? duplicate(fake.hidden, fake.hidden_count * sizeof *fake.hidden) : NULL,
        fake.scatter ? fake.scatter_count : recordings[slot].count, fake.hidden_count};
    return RECORDING_COMPLETE;
}

static void reset_kernel(struct kernel *kernel, const char *name, bool one_struct)
{
    static const struct kernel_parameter pointers[] = {{0, 8}, {8, 8}}, both[] = {{0, 16}};
    *kernel =
        (struct kernel){name, true, one_struct ? 1 : 2, 16, one_struct ? both : pointers, NULL};
}

void fake_start(void *unused)
{
    (void)unused;
    static size_t default_limits[LIMIT_COUNT];
    if (!default_limits[LIMIT_LANES])
        memcpy(default_limits, limits, sizeof limits);
    memcpy(limits, default_limits, sizeof limits);
    fake = (struct fake_driver){.backend = {describe_memory, context_is_synchronous,
                                            describe_launch, capture_state, read_host, pinned_bytes,
                                            NULL, take_recording}};
    options_set_defaults(&fake.options);
    caller = (struct fake_caller){.context = 0x100, .thread = 1};
    handles = 0x1000;
    device_bytes = 0;
    host_bytes = 0;
    stacks = 0;
    reset_kernel(&writer, "_Z6writerPiS_", false);
    reset_kernel(&reader, "_Z6readerPKiPi", false);
    reset_kernel(&functor, "_Z7functor4Body", true);
    findings_clear();
    engine_start(&fake.options, &fake.backend);
}

static void fill_in(struct operation *op)
{
    caller.last_stack =
        (caller.path ? caller.path : ++stacks) | (caller.in_vendor_library ? VENDOR_STACK : 0U);
    op->site = (struct call_site){.api = "cuCall", .thread = caller.thread};
    op->context = op->context ? op->context : caller.context;
    op->flags |= caller.flags;
}

static struct routine_launch routine_of(const struct operation *op)
{
    return (struct routine_launch){
        {{op->site.api, caller.last_stack, op->site.thread}, op->context, op->stream},
        caller.launch};
}

/* As the hooks decide it. */
static bool passes_for_routine(struct operation *op)
{
    bool is_intrusive = fake.options.thorough || fake.options.exact || fake.backend.guards;
    if (op->type != OP_KERNEL || op->flags || op->event || !caller.launch.kernel || is_intrusive)
        return false;
    struct routine_launch call = routine_of(op);
    enum prospect prospect = engine_launch_prospect(op->stream);
    op->is_routine = prospect == PROSPECT_ASK_BEFORE && engine_admits_launch(&call);
    return op->is_routine || prospect == PROSPECT_ASK_AFTER;
}

void begin_call(struct operation *op)
{
    int result = op->result;
    fill_in(op);
    op->result = 0;
    caller.launch = op->launch;
    op->launch = (struct launch){0};
    caller.has_no_operation = passes_for_routine(op);
    if (!caller.has_no_operation)
        engine_before(op);
    op->result = result;
}

void end_call(struct operation *op)
{
    if (op->type == OP_KERNEL && caller.has_no_operation) {
        struct routine_launch call = routine_of(op);
        if (!op->result && !engine_has_stopped() && engine_add_launch(&call, op->is_routine))
            return;
        op->is_routine = false;
    }
    engine_after(op);
    engine_end_guarded_call();
}

struct operation call(struct operation op)
{
    if (op.allocator == ALLOCATOR_BLOCK) {
        fill_in(&op);
        op.pool = op.pool ?: POOL_ANNOTATED;
        if (!pool_caches(op.pool))
            engine_block(&op);
        else
            engine_cache_news(
                op.type, op.site.api, op.site.thread,
                &(struct cache_news){op.address, op.size, op.pool, op.flags & OP_IGNORED});
        return op;
    }
    begin_call(&op);
    end_call(&op);
    return op;
}

handle new_handle(void)
{
    return atomic_fetch_add(&handles, 16);
}

handle new_stream(void)
{
    return call((struct operation){OP_STREAM_CREATE, OP_NON_BLOCKING, .stream = new_handle()})
        .stream;
}

handle new_blocking_stream(void)
{
    return call((struct operation){OP_STREAM_CREATE, .stream = new_handle()}).stream;
}

handle new_event(void)
{
    return call((struct operation){OP_EVENT_CREATE, .event = new_handle()}).event;
}

uintptr_t device_address(size_t size)
{
    return DEVICE_MEMORY + atomic_fetch_add(&device_bytes, size);
}

uintptr_t allocate(uintptr_t address, size_t size, enum memory_kind kind, enum allocator allocator,
                   handle stream)
{
    call((struct operation){OP_ALLOC, .stream = stream, .address = address, .size = size,
                            .memory = kind, .allocator = allocator});
    return address;
}

void release(uintptr_t address, enum allocator allocator, handle stream)
{
    call((struct operation){OP_FREE, .stream = stream, .address = address, .allocator = allocator});
}

uintptr_t on_device(void)
{
    return allocate(device_address(SIZE), SIZE, MEMORY_DEVICE, ALLOCATOR_PLAIN, 0);
}

uintptr_t large_on_device(void)
{
    const size_t area = (size_t)1 << AREA_SHIFT;
    return allocate(device_address(2 * area) / area * area + area, area, MEMORY_DEVICE,
                    ALLOCATOR_PLAIN, 0);
}

uintptr_t from_pool(handle stream)
{
    return allocate(device_address(SIZE), SIZE, MEMORY_DEVICE, ALLOCATOR_POOL, stream);
}

uintptr_t pageable(size_t size)
{
    return (uintptr_t)host_memory + atomic_fetch_add(&host_bytes, size);
}

uintptr_t pinned(void)
{
    return allocate(pageable(SIZE), SIZE, MEMORY_PINNED, ALLOCATOR_PLAIN, 0);
}

void scribble(uintptr_t host_address)
{
    ++*(unsigned char *)host_address;
}

void tell_of_tensor(enum op_type type, uintptr_t address)
{
    call((struct operation){type, .address = address, .size = SIZE, .allocator = ALLOCATOR_BLOCK,
                            .pool = POOL_PYTORCH});
}

struct region bytes_at(uintptr_t address, size_t size)
{
    return (struct region){.address = address, .width = address ? size : 0, .rows = 1, .slices = 1};
}

struct transfer copy_of(uintptr_t to, uintptr_t from, size_t size)
{
    return (struct transfer){bytes_at(to, size), bytes_at(from, size), SOURCE_CLASSIC};
}

struct operation transfer(struct transfer what, handle stream, unsigned flags)
{
    return call((struct operation){what.source.width ? OP_COPY : OP_MEMSET, flags, .stream = stream,
                                   .transfers = &what, .transfer_count = 1});
}

void batch(const struct transfer *members, size_t count, handle stream)
{
    call((struct operation){OP_COPY, .stream = stream, .transfers = members,
                            .transfer_count = count});
}

void clear(uintptr_t address, handle stream)
{
    copy(address, 0, stream);
}

void copy(uintptr_t to, uintptr_t from, handle stream)
{
    transfer(copy_of(to, from, SIZE), stream, 0);
}

void blocking_copy(uintptr_t to, uintptr_t from, handle stream)
{
    transfer(copy_of(to, from, SIZE), stream, OP_BLOCKING);
}

void record(handle event, handle stream)
{
    call((struct operation){OP_EVENT_RECORD, .stream = stream, .event = event});
}

void wait_for(handle event, handle stream)
{
    call((struct operation){OP_EVENT_WAIT, .stream = stream, .event = event});
}

void join(handle first, handle then)
{
    handle event = new_event();
    record(event, first);
    wait_for(event, then);
    call((struct operation){OP_EVENT_DESTROY, .event = event});
}

void sync_stream(handle stream)
{
    call((struct operation){OP_STREAM_SYNC, .stream = stream});
}

void sync_device(void)
{
    call((struct operation){.type = OP_CONTEXT_SYNC});
}

struct host_call *host_function(handle stream)
{
    return call((struct operation){OP_HOST_FUNCTION, .stream = stream}).host_call;
}

void run_host_function(struct host_call *function)
{
    engine_host_call_begin(function);
    engine_host_call_end(function);
}

struct launch launch_of(struct kernel *kernel, const uintptr_t words[2])
{
    return (struct launch){kernel, (const unsigned char *)words, {4, 2, 1}, {256, 1, 1}, {0}};
}

struct operation launch(struct kernel *kernel, uintptr_t first, uintptr_t second, handle stream)
{
    const uintptr_t words[] = {first, second};
    return call(
        (struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(kernel, words)});
}

uint64_t new_recording(const struct touched *touched, size_t count)
{
    size_t slot = ++recording_count % RECORDINGS;
    recordings[slot].covered = touched;
    recordings[slot].count = count;
    if (touched)
        memcpy(recordings[slot].touched, touched, count * sizeof *touched);
    return recording_count;
}

struct operation recorded_launch(struct kernel *kernel, uintptr_t first, handle stream,
                                 const struct touched *touched, size_t count)
{
    const uintptr_t words[] = {first, 0};
    return call((struct operation){OP_KERNEL, .stream = stream, .launch = launch_of(kernel, words),
                                   .recording = new_recording(touched, count)});
}

handle instantiate(const struct graph_node *nodes, size_t node_count,
                   const struct graph_edge *edges, size_t edge_count)
{
    return call((struct operation){OP_GRAPH_INSTANTIATE, .graph = new_handle(), .nodes = nodes,
                                   .node_count = node_count, .edges = edges,
                                   .edge_count = edge_count})
        .graph;
}

void launch_graph(handle graph, handle stream)
{
    call((struct operation){OP_GRAPH_LAUNCH, .stream = stream, .graph = graph});
}

void begin_capture(handle stream)
{
    fake.capturing[0] = stream;
    fake.capture_status = CAPTURE_ACTIVE;
    call((struct operation){OP_CAPTURE_BEGIN, .stream = stream});
}

void end_capture(handle stream, int result)
{
    fake.capturing[0] = fake.capturing[1] = 0;
    call((struct operation){OP_CAPTURE_END, .stream = stream, .result = result});
}
