#include "interpose/intrusive/intrusive.h"

#include "interpose/driver/driver.h"
#include "interpose/intrusive/contexts.h"
#include "interpose/intrusive/mode.h"
#include "src/engine/engine.h"

#include <pthread.h>

/* The call that this thread is forwarding, if it puts something on a stream. */
struct submission {
    const struct context_tools *tools;
    handle context; /* the stream's, which need not be the current one; 0 for any other call */
};

static HOT_DATA struct mode modes[MODE_COUNT]; /* one that is off has no functions */
static HOT_DATA bool uses_contexts, stopped;
static PER_THREAD struct submission submission;

/* The thread's latest launch, whose stream the next has too if it is routine. */
static PER_THREAD struct {
    handle stream, context;
    struct submission submission;
} last_launch;

bool intrusive_start(const struct options *options, struct backend *backend)
{
    static const struct mode *const all[MODE_COUNT] = {
#define MODE(name) &name##_mode,
#include "interpose/intrusive/modes.def"
#undef MODE
    };
    bool any = false;
    contexts_start(modes);
    for (size_t id = 0; id < MODE_COUNT; id++) {
        if (!all[id]->start(options, backend))
            continue;
        modes[id] = *all[id];
        uses_contexts |= modes[id].open_context != NULL;
        any = true;
    }
    return any;
}

/* CUDA does not work in the child of a process that has used it, and the modes' locks may be held.
 */
void intrusive_in_child(void)
{
    stopped = contexts_used();
}

static bool enqueues(const struct operation *op)
{
    switch (op->type) {
    case OP_SIGNAL:
    case OP_WAIT_UNSEEN:
    case OP_ENQUEUE:
    case OP_EVENT_RECORD:
    case OP_EVENT_WAIT:
    case OP_ALLOC:
    case OP_FREE:
        return op->stream;
    default:
        return op->stream && operation_is_work(op);
    }
}

/* 0 if nothing may be added to the stream: it is capturing, or the call is bound to fail. Both
 * queries are harmless during a capture. */
static handle usable_context(const struct operation *op)
{
    CUstreamCaptureStatus status;
    if (DRIVER_ASK(is_capturing, (CUstream)op->stream, &status) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_NONE)
        return 0;
    CUcontext context;
    if (op->stream > STREAM_PER_THREAD &&
        DRIVER_ASK(stream_context, (CUstream)op->stream, &context) == CUDA_SUCCESS)
        return (handle)context;
    return op->context;
}

/* Returns whether to call leave_context. */
static bool enter_context(const struct operation *op)
{
    return submission.context && submission.context != op->context &&
           DRIVER_ASK(push_context, (CUcontext)submission.context) == CUDA_SUCCESS;
}

static void leave_context(void)
{
    CUcontext left;
    DRIVER_ASK(pop_context, &left);
}

static struct placement placement_for(size_t id)
{
    if (!submission.context)
        return (struct placement){0};
    return (struct placement){true, submission.tools->of_mode[id]};
}

HOT_CODE void intrusive_before(struct operation *op)
{
    if (stopped || engine_in_host_call())
        return;
    int cancel_state; /* a mode may wait, or call a library that does */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    for (size_t id = 0; id < MODE_COUNT; id++)
        if (modes[id].prepare)
            modes[id].prepare(op);
    bool is_placed = op->is_routine && last_launch.submission.context &&
                     op->stream == last_launch.stream && op->context == last_launch.context;
    if (is_placed)
        submission = last_launch.submission;
    else
        submission.context = uses_contexts && enqueues(op) ? usable_context(op) : 0;
    bool entered = enter_context(op);
    if (submission.context && !is_placed)
        submission.tools = contexts_tools(submission.context);
    for (size_t id = 0; id < MODE_COUNT; id++)
        if (modes[id].before)
            modes[id].before(op, placement_for(id));
    if (entered)
        leave_context();
    pthread_setcancelstate(cancel_state, NULL);
}

HOT_CODE void intrusive_after(const struct operation *op)
{
    if (stopped)
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool entered = enter_context(op);
    for (size_t id = MODE_COUNT; id-- > 0;)
        if (modes[id].after)
            modes[id].after(op, placement_for(id));
    if (entered)
        leave_context();
    if (op->type == OP_KERNEL) {
        last_launch.stream = op->stream;
        last_launch.context = op->context;
        last_launch.submission = submission;
    }
    submission.context = 0;
    if (op->result == CUDA_SUCCESS)
        contexts_follow(op);
    pthread_setcancelstate(cancel_state, NULL);
}

void intrusive_finish(void)
{
    for (size_t id = 0; id < MODE_COUNT && !stopped; id++)
        if (modes[id].finish)
            modes[id].finish();
}
