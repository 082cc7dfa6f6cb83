#include "interpose/intrusive/intrusive.h"

#include "interpose/intrusive/blame/blame.h"
#include "interpose/intrusive/contexts.h"
#include "interpose/intrusive/exact/exact.h"
#include "interpose/intrusive/shake/shake.h"
#include "src/engine/engine.h"

/* The call that this thread is forwarding, if it puts something on a stream. */
struct submission {
    const struct context_tools *tools;
    handle context; /* the stream's, which need not be the current one */
    pthread_mutex_t *turn;
};

static const struct options *chosen;
static bool stopped;
static PER_THREAD struct submission submission;

/* CUDA does not work in the child of a process that has used it, and our locks may be held. */
static void in_child(void)
{
    stopped = contexts_used();
}

void intrusive_start(const struct options *options, struct backend *backend)
{
    chosen = options;
    contexts_start(options);
    if (options->blame)
        backend->progress = blame_progress;
    if (options->shake)
        shake_start(options, backend);
    if (options->exact)
        exact_start(backend);
    pthread_atfork(NULL, NULL, in_child);
}

static bool is_launch(const struct operation *op)
{
    return op->type == OP_KERNEL || op->type == OP_GRAPH_LAUNCH;
}

static bool is_work(const struct operation *op)
{
    return is_launch(op) || op->type == OP_COPY || op->type == OP_MEMSET ||
           op->type == OP_HOST_FUNCTION;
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
        return op->stream && op->allocator != ALLOCATOR_USER;
    default:
        return op->stream && is_work(op);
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
    return submission.context != op->context &&
           DRIVER_ASK(push_context, (CUcontext)submission.context) == CUDA_SUCCESS;
}

static void leave_context(void)
{
    CUcontext left;
    DRIVER_ASK(pop_context, &left);
}

void intrusive_before(struct operation *op)
{
    /* Inside a host function every CUDA call fails. */
    if (stopped || engine_in_host_call())
        return;
    if (chosen->exact)
        exact_prepare(op);
    submission = (struct submission){.context = enqueues(op) ? usable_context(op) : 0};
    if (!submission.context)
        return;
    bool entered = enter_context(op);
    submission.tools = contexts_tools(submission.context);
    if (chosen->shake && is_work(op))
        shake_delay(submission.tools->delay_kernel, op);
    if (entered)
        leave_context();
    if (chosen->blame && is_launch(op))
        submission.turn = blame_take_turn(op);
    if (chosen->exact && is_launch(op))
        exact_begin_launch(submission.tools->exact, op);
}

static void end_submission(const struct operation *op)
{
    bool entered = enter_context(op);
    if (chosen->exact && is_launch(op))
        exact_end_launch(submission.tools->exact, op);
    /* A wait for a captured event has just drawn the stream into the capture. */
    if (chosen->blame && op->lane && op->result == CUDA_SUCCESS &&
        (op->type != OP_EVENT_WAIT || usable_context(op)))
        blame_mark(submission.tools->markers, op);
    if (submission.turn)
        pthread_mutex_unlock(submission.turn);
    if (entered)
        leave_context();
    submission.context = 0;
}

void intrusive_after(struct operation *op)
{
    if (stopped)
        return;
    if (submission.context)
        end_submission(op);
    if (chosen->exact)
        exact_tell_gaps();
    if (op->result != CUDA_SUCCESS)
        return;
    if (chosen->shake)
        shake_follow(op);
    contexts_follow(op);
}

void intrusive_finish(void)
{
    if (stopped)
        return;
    exact_finish_module();
    exact_tell_gaps();
}
