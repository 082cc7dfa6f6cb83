/* The module's entry: each context's device resources, and what is done around a launch. */
#include "interpose/intrusive/exact/module/module.h"

#include "interpose/intrusive/exact/module/deferred_drains.h"
#include "interpose/intrusive/exact/module/images.h"
#include "interpose/intrusive/exact/module/instrument.h"
#include "interpose/intrusive/exact/module/patching.h"
#include "interpose/intrusive/exact/module/switching.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

struct exact_context {
    CUdeviceptr arena, device_mailbox;
    struct mailbox *mailbox;
    CUfunction drain, checksum;
    CUstream stream; /* our own, which waits for none of the program's */
    struct recordings *recordings;
    struct switchboard switchboard;
};

static const struct exact_services *checker;
static _Thread_local struct recording *launching;

/* Every driver that the Sanitizer API accepts has these functions. */
#define SUCCEEDS(member, ...) (checker->driver->member(__VA_ARGS__) == CUDA_SUCCESS)

static void on_gap(enum gap gap, const char *kernel)
{
    static const char *const reasons[GAP_COUNT] = {
#define GAP(constant, words) [GAP_##constant] = words,
#include "interpose/intrusive/exact/module/gaps.def"
#undef GAP
    };
    checker->uncovered(reasons[gap], kernel);
}

static bool initialize_arena(struct exact_context *context)
{
    CUdeviceptr atomic_code = context->device_mailbox + offsetof(struct mailbox, atomic_code);
    return SUCCEEDS(create_stream, &context->stream, CU_STREAM_NON_BLOCKING) &&
           SUCCEEDS(fill, context->arena, 0, sizeof(struct arena), context->stream) &&
           SUCCEEDS(upload, context->arena + offsetof(struct arena, atomic_code), &atomic_code,
                    sizeof atomic_code, context->stream) &&
           SUCCEEDS(synchronize_stream, context->stream);
}

static bool create_arena(struct exact_context *context)
{
    const size_t alignment = (size_t)1 << ARENA_ALIGNMENT_SHIFT;
    CUdeviceptr block;
    if (!SUCCEEDS(allocate, &block, sizeof(struct arena) + alignment))
        return false;
    context->arena = (block + alignment - 1) / alignment * alignment;
    if (initialize_arena(context))
        return true;
    checker->driver->release(block);
    return false;
}

static bool load_drain(struct exact_context *context)
{
    CUmodule module;
    instrument_pause();
    bool loaded = SUCCEEDS(load_module, &module, drain_image) &&
                  SUCCEEDS(module_function, &context->drain, module, "streamsan_drain") &&
                  SUCCEEDS(module_function, &context->checksum, module, "streamsan_checksum");
    instrument_resume();
    return loaded;
}

static struct exact_context *open_context(void)
{
    struct exact_context *context = calloc(1, sizeof *context);
    if (context && load_drain(context))
        context->mailbox = checker->share_memory(sizeof(struct mailbox), &context->device_mailbox);
    if (context && context->mailbox && create_arena(context))
        context->recordings = recordings_open(context->mailbox);
    if (context && context->recordings) {
        switching_open(&context->switchboard);
        return context;
    }
    free(context);
    return NULL;
}

static void abandon_drain(const struct deferred_drain *drain)
{
    recordings_submit(drain->recording, DRAIN_FAILED, true);
}

/* The device's side went with the context. */
static void close_context(struct exact_context *context)
{
    if (!context)
        return;
    deferred_drains_flush(context, abandon_drain);
    recordings_close(context->recordings);
    checker->drop_memory(context->mailbox, sizeof(struct mailbox));
    free(context);
}

static void begin_call(struct exact_context *context, struct operation *op)
{
    switching_before(context ? &context->switchboard : NULL, op);
}

static void end_call(struct exact_context *context, const struct operation *op)
{
    switching_after(context ? &context->switchboard : NULL, op);
}

static bool is_wanted(const struct operation *op)
{
    return !checker->on_demand || op->wants_recording;
}

/* A kernel that writes through a pointer nearly always changes something close behind it. */
static bool enqueue_checksum(struct exact_context *context, const struct recording *recording,
                             handle stream, bool is_after)
{
    enum { COMPARED_BYTES = 16384 };
    struct compared_spans spans = {0};
    for (unsigned i = 0; i < recording->compared_count; i++) {
        size_t size = recording->compared[i].size;
        spans.addresses[i] = recording->compared[i].address;
        spans.sizes[i] = size < COMPARED_BYTES ? (unsigned)size : COMPARED_BYTES;
    }
    unsigned ticket = recording->ticket;
    void *arguments[] = {&context->arena, &context->device_mailbox, &ticket, &is_after, &spans};
    return !recording->compared_count ||
           SUCCEEDS(launch, context->checksum, recording->compared_count, 1, 1, DRAIN_THREADS, 1, 1,
                    0, (CUstream)stream, arguments, NULL);
}

static void begin_comparison(struct exact_context *context, const struct operation *op)
{
    const struct kernel *kernel = op->type == OP_KERNEL ? op->launch.kernel : NULL;
    if (launching->gap || !kernel || !kernel->name ||
        !patching_misses_writes(context->switchboard.context, kernel->name))
        return;
    launching->compared_count =
        (unsigned)checker->list_buffers(&op->launch, launching->compared, MOST_COMPARED);
    if (!enqueue_checksum(context, launching, op->stream, false))
        launching->compared_count = 0;
}

static void begin_launch(struct exact_context *context, struct operation *op)
{
    launching = context && is_wanted(op) ? recordings_begin(context->recordings) : NULL;
    if (!launching)
        return;
    op->recording = launching->id;
    begin_comparison(context, op);
    instrument_aim((struct target){launching, context->arena, context->mailbox});
}

static bool enqueue_drain(struct exact_context *context, unsigned ticket, handle stream)
{
    word64 limit = __atomic_load_n(&context->mailbox->ring_tail, __ATOMIC_ACQUIRE) + RING_RUNS;
    void *arguments[] = {&context->arena, &context->device_mailbox, &ticket, &limit};
    return SUCCEEDS(launch, context->drain, TABLE_SLOTS / DRAIN_THREADS, 1, 1, DRAIN_THREADS, 1, 1,
                    0, (CUstream)stream, arguments, NULL);
}

static void launch_drain(const struct deferred_drain *drain)
{
    CUcontext left;
    bool entered = SUCCEEDS(push_context, (CUcontext)drain->context);
    bool enqueued = entered &&
                    enqueue_checksum(drain->owner, drain->recording, drain->stream, true) &&
                    enqueue_drain(drain->owner, drain->recording->ticket, drain->stream);
    if (entered)
        checker->driver->pop_context(&left);
    recordings_submit(drain->recording, enqueued ? DRAIN_ENQUEUED : DRAIN_FAILED, true);
}

static void prepare(const struct operation *op)
{
    if (!deferred_drains_exist())
        return;
    switching_hold();
    deferred_drains_launch(op, launch_drain);
    switching_release();
}

static void defer_drain(struct exact_context *context, struct recording *recording,
                        const struct operation *op)
{
    CUcontext current = NULL;
    checker->driver->current_context(&current);
    struct deferred_drain drain = {op->stream, op->graph, (handle)current, context, recording};
    if (op->stream <= STREAM_PER_THREAD || !deferred_drains_add(drain))
        launch_drain(&drain);
}

static const char *name_of(const struct operation *op)
{
    if (op->type == OP_GRAPH_LAUNCH)
        return "a graph";
    return op->launch.kernel && op->launch.kernel->name ? op->launch.kernel->name : "a kernel";
}

static void end_launch(struct exact_context *context, const struct operation *op)
{
    const char *name = name_of(op);
    bool launched = op->result == CUDA_SUCCESS;
    struct recording *recording = launching;
    if (!recording) {
        if (launched && is_wanted(op))
            on_gap(context ? GAP_HOST_MEMORY : GAP_NO_ARENA, name);
        return;
    }
    instrument_aim((struct target){0});
    recording->name = name;
    if ((recording->node_count || recording->compared_count) && launched) {
        defer_drain(context, recording, op);
        return;
    }
    if (!recording->gap && op->type == OP_KERNEL)
        recording->gap = recording->partial_gap ? recording->partial_gap : GAP_UNPATCHED;
    recordings_submit(recording, DRAIN_NEEDLESS, launched);
}

/* An upload makes the API show the graph's kernels while the program's handles for them still
 * hold. It would also tie the memory of allocation nodes to our stream, so such graphs go without;
 * if their source is destroyed before the first launch, they are judged as a whole. */
static void learn_graph(struct exact_context *context, const struct operation *op)
{
    bool allocates = false;
    for (size_t i = 0; i < op->node_count; i++)
        allocates |= op->nodes[i].type == OP_ALLOC;
    if (context && !allocates)
        checker->driver->upload_graph((CUgraphExec)op->graph, context->stream);
}

const struct exact_module *streamsan_exact_start(const struct exact_services *services,
                                                 const char **problem)
{
    static const struct exact_module module = {
        .open_context = open_context,
        .close_context = close_context,
        .prepare = prepare,
        .begin_call = begin_call,
        .end_call = end_call,
        .begin_launch = begin_launch,
        .end_launch = end_launch,
        .learn_graph = learn_graph,
        .take_recording = recordings_take,
        .finish = recordings_finish,
    };
    if (strcmp(services->version, STREAMSAN_VERSION) != 0) {
        *problem = "its module is from another version of streamsan, " STREAMSAN_VERSION;
        return NULL;
    }
    checker = services;
    switching_start(services);
    recordings_on_gap(on_gap);
    *problem = instrument_start(services->is_api_13_5);
    return *problem ? NULL : &module;
}
