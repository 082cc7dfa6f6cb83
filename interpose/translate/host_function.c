/* Host functions and stream callbacks. They run inside a trampoline, because their start proves
 * that earlier work is done, and programs signal other threads from them. */
#include "interpose/driver/driver.h"
#include "interpose/entry/entry.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"

#include <stdlib.h>

struct trampoline {
    void *function, *user_data;
    struct host_call *host_call;
    bool
        captured; /* then it runs at each launch of the graph or its clones, so it is never freed */
};

/* Returns the thread's state, for end_host_function(). The driver may run the function on a calling
 * thread. */
static struct thread_state begin_host_function(const struct trampoline *trampoline)
{
    struct thread_state outside = this_thread;
    this_thread = (struct thread_state){.in_host_function = true, .id = outside.id};
    struct entry entry = checker_enter();
    engine_host_call_begin(trampoline->host_call);
    checker_leave(entry);
    return outside;
}

static void end_host_function(struct trampoline *trampoline, struct thread_state outside)
{
    struct entry entry = checker_enter();
    engine_host_call_end(trampoline->host_call);
    if (!trampoline->captured)
        free(trampoline);
    checker_leave(entry);
    this_thread = outside;
}

static void run_host_function(void *data)
{
    struct trampoline *trampoline = data;
    struct thread_state outside = begin_host_function(trampoline);
    ((CUhostFn)trampoline->function)(trampoline->user_data);
    end_host_function(trampoline, outside);
}

static void run_stream_callback(CUstream stream, CUresult status, void *data)
{
    struct trampoline *trampoline = data;
    struct thread_state outside = begin_host_function(trampoline);
    ((CUstreamCallback)trampoline->function)(stream, status, trampoline->user_data);
    end_host_function(trampoline, outside);
}

static bool is_capturing(handle stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream != STREAM_LEGACY && !this_thread.in_host_function &&
           DRIVER_ASK(is_capturing, (CUstream)stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void insert_trampoline(struct driver_call *state)
{
    struct call *call = &state->call;
    bool wanted = state->op.host_call && ARG(call, function);
    state->trampoline = wanted ? malloc(sizeof *state->trampoline) : NULL;
    if (!state->trampoline)
        return;
    *state->trampoline = (struct trampoline){POINTER(call, function), POINTER(call, user_data),
                                             state->op.host_call, is_capturing(state->op.stream)};
    ARG(call, user_data) = (word)state->trampoline;
    ARG(call, function) =
        state->op.flags & OP_RUNS_AFTER_FAULT ? (word)run_stream_callback : (word)run_host_function;
}

static void drop_unused_trampoline(struct driver_call *state)
{
    free(state->trampoline);
}

static void runs_after_fault(struct driver_call *state)
{
    state->op.flags |= OP_RUNS_AFTER_FAULT;
}

const struct translator as_host_function = {
    .type = OP_HOST_FUNCTION, .forward = insert_trampoline, .failed = drop_unused_trampoline};
const struct translator as_stream_callback = {.type = OP_HOST_FUNCTION,
                                              .before = runs_after_fault,
                                              .forward = insert_trampoline,
                                              .failed = drop_unused_trampoline};
