/* Host functions and stream callbacks. */
#include "src/checks/callback.h"
#include "src/checks/capture.h"
#include "src/engine/delivery.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"

#include <stdlib.h>
#include <string.h>

enum { ERROR_NOT_PERMITTED = 800 };

/* One enqueued host function. */
struct host_call {
    struct point point;
    struct actor queued_by;
    bool late; /* it began when the model already had it done: see model.late_host_calls */
};

/* Stands for those that have no one place in the order, such as a captured one. */
static struct host_call unplaced;

PER_THREAD const struct host_call *host_call_running;

/* It is enqueued before the call is forwarded, since it can start before that returns. */
static void before_host_function(struct turn *turn)
{
    struct stream *stream = turn_stream(turn);
    struct host_call *call = stream ? model_calloc(1, sizeof *call) : NULL;
    if (!call)
        return;
    order_enqueue(&turn->model->order, stream);
    order_mark_host_work(&turn->model->order, stream);
    call->point = point_retain(stream->point);
    call->queued_by = turn_actor(turn, stream);
    turn->op->host_call = call;
}

static void host_function_queued(struct turn *turn)
{
    struct actor actor = turn_actor(turn, turn_stream(turn));
    if (actor.stream.number && !turn_is_ignored(turn))
        capture_check_escape(turn->model, &turn->outbox, &actor);
}

/* The driver refused the call. Its tick stays on the lane, which only puts off the checksums of
 * uploads behind it. */
static void host_function_refused(struct turn *turn)
{
    struct host_call *call = turn->op->host_call;
    if (call == &unplaced)
        return;
    point_release(&call->point);
    free(call);
    turn->op->host_call = &unplaced;
}

const struct handler host_function_handler = {before_host_function, host_function_queued,
                                              host_function_refused, .needs_stack = true,
                                              .can_be_captured = true};

void host_call_prepare(struct operation *op)
{
    op->host_call = &unplaced;
}

/* CUDA treats the start of a host function like a synchronize on all the work before it. */
void engine_host_call_begin(struct host_call *call)
{
    host_call_running = call;
    if (call == &unplaced || engine.stopped)
        return;
    struct turn turn;
    turn_begin(&turn, NULL);
    struct model *model = turn.model;
    call->late = stamp_is_done(&model->order.known, call->point.own);
    if (call->late) {
        struct region everything = region_everything();
        watching_act(model, &turn.outbox, &everything, WATCH_DROP);
        model->late_host_calls++;
    }
    turn_learn(&turn, point_before(call->point));
    turn_end(&turn);
}

void engine_host_call_end(struct host_call *call)
{
    host_call_running = NULL;
    if (call == &unplaced)
        return;
    struct turn turn;
    turn_begin(&turn, NULL);
    if (!engine.stopped) {
        turn.model->late_host_calls -= call->late;
        turn_learn(&turn, call->point);
    }
    point_release(&call->point);
    turn_end(&turn);
    free(call);
}

HOT_CODE bool engine_in_host_call(void)
{
    return host_call_running;
}

static void report_call(struct operation *op, const struct host_call *call)
{
    if (op->flags & OP_IGNORED)
        return;
    struct turn turn;
    turn_begin(&turn, op);
    callback_check(&turn.outbox, &(struct actor){.site = op->site}, &call->queued_by);
    engine_unlock();
    deliver_outbox(&turn.outbox);
}

void host_call_check(struct operation *op)
{
    if (UNLIKELY(host_call_running))
        report_call(op, host_call_running);
}

/* A graph's host node has no trampoline, so only the driver's refusal shows the call. Other causes
 * of that error leave the thread its context, or come from calls that need none. */
void host_call_check_refusal(struct operation *op)
{
    const char *api = op->site.api;
    if (op->result == ERROR_NOT_PERMITTED && !host_call_running && !op->context &&
        (op->type != OP_OTHER || !strcmp(api, "cuCtxGetCurrent") || !strncmp(api, "cuda", 4)))
        report_call(op, &unplaced);
}
