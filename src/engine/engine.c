#include "src/engine/engine.h"

#include "src/checks/invalid_handle.h"
#include "src/checks/undecided.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/routine.h"
#include "src/engine/timeline/timeline.h"
#include "src/stack/capture/stack.h"

#include <stdlib.h>

enum { ERROR_NOT_READY = 600 };

HOT_DATA struct engine engine;

static const struct handler other_handler;

static const struct handler *const handlers[OP_TYPE_COUNT] = {
    [OP_OTHER] = &other_handler,
    [OP_UNKNOWN] = &unknown_handler,
    [OP_KERNEL] = &kernel_handler,
    [OP_COPY] = &transfer_handler,
    [OP_MEMSET] = &transfer_handler,
    [OP_HOST_FUNCTION] = &host_function_handler,
    [OP_SIGNAL] = &signal_handler,
    [OP_WAIT_UNSEEN] = &unseen_wait_handler,
    [OP_ENQUEUE] = &enqueue_handler,
    [OP_GRAPH_LAUNCH] = &graph_launch_handler,
    [OP_STREAM_CREATE] = &stream_create_handler,
    [OP_STREAM_SYNC] = &stream_sync_handler,
    [OP_STREAM_QUERY] = &stream_sync_handler,
    [OP_STREAM_DESTROY] = &destroy_handler,
    [OP_EVENT_CREATE] = &event_create_handler,
    [OP_EVENT_RECORD] = &event_record_handler,
    [OP_EVENT_WAIT] = &event_wait_handler,
    [OP_EVENT_SYNC] = &event_sync_handler,
    [OP_EVENT_QUERY] = &event_sync_handler,
    [OP_EVENT_ELAPSED] = &event_sync_handler,
    [OP_EVENT_DESTROY] = &destroy_handler,
    [OP_CONTEXT_SYNC] = &context_sync_handler,
    [OP_CONTEXT_RECORD] = &context_record_handler,
    [OP_CONTEXT_WAIT] = &context_wait_handler,
    [OP_CONTEXT_CREATE] = &context_create_handler,
    [OP_CONTEXT_DESTROY] = &context_destroy_handler,
    [OP_ALLOC] = &alloc_handler,
    [OP_FREE] = &free_handler,
    [OP_CAPTURE_BEGIN] = &capture_begin_handler,
    [OP_CAPTURE_END] = &capture_end_handler,
    [OP_GRAPH_INSTANTIATE] = &graph_set_handler,
    [OP_GRAPH_UPDATE] = &graph_set_handler,
    [OP_GRAPH_SET_NODE] = &node_set_handler,
    [OP_GRAPH_ENABLE_NODE] = &node_enable_handler,
    [OP_GRAPH_EXEC_DESTROY] = &exec_destroy_handler,
    [OP_GRAPH_DESTROY] = &graph_destroy_handler,
    [OP_GRAPH_RETAIN] = &graph_retain_handler,
    [OP_GRAPH_INCLUDE] = &graph_include_handler,
    [OP_USER_OBJECT_DESTROY] = &user_object_destroy_handler,
};

/* The stream that this thread last found alive. While no stream has been destroyed since, a launch
 * on it needs no turn before it is forwarded. */
static PER_THREAD struct {
    handle stream;
    uint64_t destroyed_streams;
} last_alive;

/* The model is large, but only the pages that are used take memory. */
static void start_model(void)
{
    static struct model first;
    struct model *model = engine.model ? model_lasting(sizeof *model) : &first;
    engine.stopped = !model;
    if (!model)
        return;
    model->before_fork = engine.model;
    model->reader = (struct host_reader){engine.backend->read_host, engine.backend->pinned_bytes,
                                         engine.backend->gather_host};
    memory_start(&model->memory, &model->accesses);
    engine.model = model;
    engine_lock_state.serial = 0;
    engine.precursor_count = 0;
    /* There, even the first kernel that signals could cause an error. */
    engine.kernels_signal = engine_records() || engine_guards();
    /* The other modes need each launch in the model before its call returns. */
    engine.defers_launches = engine.checks_memory && !engine.options->shake &&
                             !engine.options->blame && (!engine_records() || engine_learns());
    engine.destroyed_streams++;
    limits_reached = 0;
    size_t count;
    free(undecided_take(&count));
    fault_reset();
}

void engine_start(const struct options *options, const struct backend *backend)
{
    engine.options = options;
    engine.backend = backend;
    engine.checks_memory = backend->guards || options_check(options, KIND_RACE) ||
                           options_check(options, KIND_HOST_BUFFER) ||
                           options_check(options, KIND_USE_AFTER_FREE);
    engine.keeps_journal = engine.checks_memory && options_want_timelines(options);
    start_model();
}

HOT_CODE bool engine_has_stopped(void)
{
    return atomic_load_explicit(&engine.stopped, memory_order_relaxed);
}

static inline ALWAYS_INLINE void describe(struct operation *op, struct carried *carried)
{
    engine.backend->describe_launch(op);
    carried->described = true;
}

/* Whether the kernel's writes to host memory may matter before the launch returns. */
static bool must_describe_early(void)
{
    return (watches_count(&engine.model->watches) != 0) |
           atomic_load_explicit(&engine.kernels_signal, memory_order_relaxed);
}

static inline bool is_surely_alive(handle stream)
{
    return stream <= STREAM_PER_THREAD ||
           (stream == last_alive.stream &&
            engine.destroyed_streams == last_alive.destroyed_streams);
}

/* Whether a call on that stream could neither name a dead one nor be captured. */
static inline bool is_plain_stream(handle stream)
{
    return is_surely_alive(stream) && !captures_are_open(&engine.model->captures);
}

static inline ALWAYS_INLINE bool needs_turn_before(const struct operation *op,
                                                   const struct handler *handler)
{
    bool creates = op->type == OP_STREAM_CREATE || op->type == OP_EVENT_CREATE;
    bool has_work = op->type == OP_KERNEL ? must_describe_early() : handler->before != NULL;
    return !creates && (has_work || op->event || !is_plain_stream(op->stream));
}

HOT_CODE enum prospect engine_launch_prospect(handle stream)
{
    if (UNLIKELY(engine_has_stopped()) || UNLIKELY(host_call_running) ||
        UNLIKELY(!backlog_may_continue(&engine.model->backlog, stream)))
        return PROSPECT_TURN;
    if (UNLIKELY(must_describe_early()))
        return PROSPECT_ASK_BEFORE;
    return LIKELY(is_plain_stream(stream)) ? PROSPECT_ASK_AFTER : PROSPECT_TURN;
}

bool engine_admits_inert(handle stream)
{
    return !host_call_running && !engine_has_stopped() && is_plain_stream(stream);
}

/* Returns whether the stream is alive. */
static bool check_handles(struct turn *turn)
{
    const struct operation *op = turn->op;
    struct model *model = turn->model;
    struct actor actor = turn_actor(turn, NULL);
    bool alive = op->stream <= STREAM_PER_THREAD ||
                 !invalid_handle_check(model, &turn->outbox, &actor, HANDLE_STREAM, op->stream);
    if (op->event)
        invalid_handle_check(model, &turn->outbox, &actor, HANDLE_EVENT, op->event);
    if (UNLIKELY(op->second_event))
        invalid_handle_check(model, &turn->outbox, &actor, HANDLE_EVENT, op->second_event);
    if (UNLIKELY(turn_is_ignored(turn)))
        outbox_clear(&turn->outbox);
    if (alive && op->stream > STREAM_PER_THREAD) {
        last_alive.stream = op->stream;
        last_alive.destroyed_streams = engine.destroyed_streams;
    }
    return alive;
}

static bool is_capturing(struct turn *turn, const struct handler *handler)
{
    if (LIKELY(!turn->model->captures.open.count) || !handler->can_be_captured || !turn->op->stream)
        return false;
    engine_unlock();
    bool capturing = engine.backend->capture_state(turn->op->stream).status != CAPTURE_NONE;
    engine_lock();
    return capturing;
}

static void note_thread(struct model *model, int thread)
{
    if (UNLIKELY(!model->first_thread))
        model->first_thread = thread;
    else if (UNLIKELY(!model->order.several_threads && thread != model->first_thread))
        model->order.several_threads = true;
}

static NEVER_INLINE void turn_before(struct operation *op, const struct handler *handler)
{
    struct carried *carried = (struct carried *)op->scratch;
    if (op->type == OP_KERNEL && !carried->described && must_describe_early())
        describe(op, carried);
    struct turn turn;
    if (handler->only_reads_events)
        turn_begin_beside_backlog(&turn, op);
    else
        turn_begin(&turn, op);
    note_thread(turn.model, op->site.thread);
    carried->captured = check_handles(&turn) && is_capturing(&turn, handler);
    if (handler->before && !carried->captured)
        handler->before(&turn);
    turn_end(&turn);
}

static NEVER_INLINE void before_any(struct operation *op)
{
    const struct handler *handler = handlers[op->type];
    if (UNLIKELY(op->type == OP_HOST_FUNCTION))
        host_call_prepare(op);
    host_call_check(op);
    if (UNLIKELY(engine_has_stopped()))
        return;
    if (handler->needs_stack)
        op->site.stack = stack_capture();
    op->is_routine = op->type == OP_MEMSET && !host_call_running && deferral_admits_memset(op);
    if (!op->is_routine && needs_turn_before(op, handler))
        turn_before(op, handler);
}

/* Whether a launch can do without before_any. */
static inline bool needs_nothing_before(struct operation *op, struct carried *carried)
{
    if (UNLIKELY(host_call_running || engine_has_stopped()))
        return false;
    if (!must_describe_early())
        return !needs_turn_before(op, &kernel_handler);
    describe(op, carried);
    /* Only --thorough and --guard bring a routine launch here. Others come by routine.h. */
    return op->is_routine = (engine_learns() || engine_guards()) && deferral_admits_launch(op);
}

HOT_CODE void engine_before(struct operation *op)
{
    struct carried *carried = (struct carried *)op->scratch;
    *carried = (struct carried){0};
    if (UNLIKELY(op->type != OP_KERNEL || !needs_nothing_before(op, carried)))
        before_any(op);
}

static bool holds_clocks(const struct carried *carried)
{
    return carried->covered.past || carried->maybe_covered.past;
}

static void end_call(struct turn *turn)
{
    if (UNLIKELY(holds_clocks(turn->carried))) {
        point_release(&turn->carried->covered);
        point_release(&turn->carried->maybe_covered);
    }
    turn_end(turn);
}

static NEVER_INLINE void after_failure(struct operation *op, const struct handler *handler)
{
    struct carried *carried = (struct carried *)op->scratch;
    host_call_check_refusal(op);
    if (device_fault_words(op->result)) {
        if (op->type == OP_KERNEL && !engine_has_stopped())
            describe(op, carried);
        fault_met(op);
    }
    bool may_break_capture =
        op->result != ERROR_NOT_READY && captures_are_open(&engine.model->captures);
    if (!handler->failed && !may_break_capture && !holds_clocks(carried))
        return;
    struct turn turn;
    if (handler->only_reads_events && !may_break_capture)
        turn_begin_beside_backlog(&turn, op);
    else
        turn_begin(&turn, op);
    if (handler->failed)
        handler->failed(&turn);
    if (may_break_capture && !engine_has_stopped())
        capturing_check_failure(&turn);
    end_call(&turn);
}

static NEVER_INLINE void after_any(struct operation *op)
{
    const struct handler *handler = handlers[op->type];
    struct carried *carried = (struct carried *)op->scratch;
    if (UNLIKELY(op->result)) {
        after_failure(op, handler);
        return;
    }
    if (UNLIKELY(!handler->succeeded) || (UNLIKELY(engine_has_stopped()) && !holds_clocks(carried)))
        return;
    if (op->type == OP_MEMSET && op->is_routine && deferral_add_memset(op))
        return;
    struct turn turn;
    turn_begin(&turn, op);
    /* A stream joins a capture by waiting for one of its events. */
    if (UNLIKELY(op->type == OP_EVENT_WAIT) && !carried->captured && turn_stream(&turn))
        carried->captured = is_capturing(&turn, handler);
    if (UNLIKELY(carried->captured))
        capturing_note_node(&turn);
    else
        handler->succeeded(&turn);
    deferral_note_call(&turn);
    if (UNLIKELY(engine.keeps_journal))
        timeline_note_call(&turn);
    end_call(&turn);
}

HOT_CODE void engine_after(struct operation *op)
{
    struct carried *carried = (struct carried *)op->scratch;
    if (LIKELY(op->type == OP_KERNEL && !op->result && !engine_has_stopped())) {
        if (!carried->described || UNLIKELY(!op->launch.arguments))
            describe(op, carried);
        if (op->is_routine && deferral_add_launch(op))
            return;
    }
    after_any(op);
}

bool engine_is_capturing(void)
{
    return captures_are_open(&engine.model->captures);
}

bool engine_finish(void)
{
    if (engine_lock_is_mine)
        return false;
    turn_report_held_back(NULL);
    catch_up_await_findings();
    fault_finish();
    return true;
}

bool engine_leave_parent(void)
{
    engine.stopped = true;
    catch_up_leave_parent();
    return !engine_break_lock();
}

void engine_restart(void)
{
    engine_lock();
    start_model();
    engine_unlock();
}
