#include "interpose/intrusive/exact/module/switching.h"

#include "interpose/intrusive/exact/module/instrument.h"
#include "interpose/intrusive/exact/module/patching.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

enum { PATIENCE_SECONDS = 2, LAUNCHES_AFTER_REFUSAL = 1024 };

static const struct exact_services *checker;

/* Read-locked while a call that excludes_switch is forwarded, and write-locked for a switch. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local const struct operation *inside_gate;

void switching_start(const struct exact_services *services)
{
    checker = services;
}

void switching_open(struct switchboard *board)
{
    checker->driver->current_context(&board->context);
    if (checker->driver->record_context)
        checker->driver->create_event(&board->all_work, CU_EVENT_DISABLE_TIMING);
}

static bool has_passed(const struct timespec *deadline)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec != deadline->tv_sec ? now.tv_sec > deadline->tv_sec
                                          : now.tv_nsec > deadline->tv_nsec;
}

/* While the work that outlasted one deadline still runs, there is no second wait. */
static bool falls_idle(struct switchboard *board, const struct timespec *deadline)
{
    const struct driver_functions *cuda = checker->driver;
    if (!board->all_work)
        return true;
    if ((board->is_stuck && cuda->query_event(board->all_work) != CUDA_SUCCESS) ||
        cuda->record_context(board->context, board->all_work) != CUDA_SUCCESS)
        return false;
    CUresult result;
    while ((result = cuda->query_event(board->all_work)) == CUDA_ERROR_NOT_READY &&
           !has_passed(deadline))
        sched_yield();
    board->is_stuck = result != CUDA_SUCCESS;
    return !board->is_stuck;
}

/* If this returns true, the device is idle and the caller unlocks the gate. */
static bool stop_launches(struct switchboard *board)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (checker->is_capturing())
        return false;
    if (pthread_rwlock_timedwrlock(&gate, &deadline) == 0) {
        if (!checker->is_capturing() && falls_idle(board, &deadline))
            return true;
        pthread_rwlock_unlock(&gate);
    }
    board->stay_on_until = 2 * board->launches + LAUNCHES_AFTER_REFUSAL;
    return false;
}

/* Ends inside the gate. Another thread may switch a module off before this one is back in. */
static bool enter_with_patches(struct switchboard *board, const char *kernel)
{
    for (bool refused = false;;) {
        pthread_rwlock_rdlock(&gate);
        if (!patching_expect_recording())
            return false;
        if (!patching_any_off(board->context, kernel))
            return true;
        if (refused)
            return false;
        pthread_rwlock_unlock(&gate);
        refused = !stop_launches(board);
        if (!refused) {
            patching_switch_on(board->context, kernel);
            pthread_rwlock_unlock(&gate);
        }
    }
}

/* NVIDIA does not say that patching is safe beside other calls, so only those that merely wait or
 * ask may go on during a switch. */
static bool excludes_switch(const struct operation *op)
{
    switch (op->type) {
    case OP_STREAM_SYNC:
    case OP_STREAM_QUERY:
    case OP_EVENT_SYNC:
    case OP_EVENT_QUERY:
    case OP_EVENT_ELAPSED:
    case OP_CONTEXT_SYNC:
        return false;
    case OP_OTHER:
        return op->flags & (OP_UNLOADS_CODE | OP_SHAPES_GRAPH);
    default:
        return true;
    }
}

void switching_hold(void)
{
    if (checker->on_demand && !inside_gate)
        pthread_rwlock_rdlock(&gate);
}

void switching_release(void)
{
    if (checker->on_demand && !inside_gate)
        pthread_rwlock_unlock(&gate);
}

void switching_before(struct switchboard *board, struct operation *op)
{
    const struct kernel *kernel = op->type == OP_KERNEL ? op->launch.kernel : NULL;
    if (inside_gate || !excludes_switch(op))
        return;
    if (board && operation_shapes_graph(op)) {
        if (!enter_with_patches(board, NULL))
            patching_keep_off(board->context);
    } else if (board && op->wants_recording) {
        op->wants_recording = enter_with_patches(board, kernel ? kernel->name : NULL);
    } else {
        pthread_rwlock_rdlock(&gate);
    }
    inside_gate = op;
}

void switching_after(struct switchboard *board, const struct operation *op)
{
    if (inside_gate != op)
        return;
    inside_gate = NULL;
    pthread_rwlock_unlock(&gate);
    bool unneeded = instrument_met_unneeded_patches();
    if (board && ++board->launches >= board->stay_on_until && unneeded &&
        patching_any_unneeded(board->context) && stop_launches(board)) {
        patching_switch_off(board->context);
        pthread_rwlock_unlock(&gate);
    }
}
