/* Events, waits and synchronization. What a host wait covers is noted before the call, since other
 * threads may enqueue more while it blocks, and is applied once it has succeeded. */
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"
#include "src/model/order/unconfirmed.h"

/* Returns the stream, or NULL. */
static struct stream *enqueue_other(struct turn *turn)
{
    struct stream *stream = turn_stream(turn);
    if (!stream)
        return NULL;
    order_enqueue(&turn->model->order, stream);
    return stream;
}

static void enqueued(struct turn *turn)
{
    enqueue_other(turn);
}

const struct handler enqueue_handler = {.succeeded = enqueued, .can_be_captured = true};

/* Changes to upload sources up to now are still certain to be the CPU's. */
static void before_unknown(struct turn *turn)
{
    struct model *model = turn->model;
    struct region everything = region_everything();
    watching_act(model, &turn->outbox, &everything, WATCH_COMPARE | WATCH_DROP);
    /* It may make a stream, an event or an allocation where one has been destroyed. */
    handles_forget_dead(&model->handles);
    model->unknown_serial = turn->outbox.serial;
    struct context *context = order_context(&model->order, turn->op->context);
    if (context)
        unconfirmed_doubt_context(&model->order, context, DOUBT_UNKNOWN_CALL);
}

const struct handler unknown_handler = {.before = before_unknown};

/* The word that the call names, and then those of a batch. Any of them may be empty. */
static struct region signalled_word(const struct operation *op, size_t index)
{
    return index ? region_normalize(&op->transfers[index - 1].destination)
                 : region_linear(op->address, op->size);
}

static void before_signal(struct turn *turn)
{
    for (size_t i = 0; i <= turn->op->transfer_count; i++)
        transfer_prepare(turn, &(struct transfer){.destination = signalled_word(turn->op, i)});
    struct stream *stream = turn_stream(turn);
    if (stream)
        turn_expect_signal(turn, stream);
}

static void signalled(struct turn *turn)
{
    struct stream *stream = enqueue_other(turn);
    if (!stream)
        return;
    struct submission submission;
    submission_begin(&submission, turn, stream, stream->point, 1, false);
    submission.party.quiet = true; /* polling the word is what it is for */
    submission_select(&submission, 0);
    for (size_t i = 0; i <= turn->op->transfer_count; i++) {
        struct region word = signalled_word(turn->op, i);
        submission_touch_region(&submission, &word, use_observed(ACCESS_WRITE));
    }
    submission_end(&submission, NULL);
    turn_signal(turn, stream);
}

const struct handler signal_handler = {before_signal, signalled, .can_be_captured = true};

static void waited_unseen(struct turn *turn)
{
    struct stream *stream = enqueue_other(turn);
    if (stream)
        order_mark_unseen_wait(&turn->model->order, stream);
}

const struct handler unseen_wait_handler = {.succeeded = waited_unseen, .can_be_captured = true};

static void synchronized(struct turn *turn)
{
    turn_learn(turn, turn->carried->covered);
}

/* Waiting for the legacy stream covers the blocking streams. The reverse does not hold. */
static void before_stream_sync(struct turn *turn)
{
    struct stream *stream = turn_stream(turn);
    if (stream && stream->label.number == STREAM_LEGACY)
        turn->carried->covered = order_next_point(&turn->model->order, stream);
    else if (stream)
        turn->carried->covered = point_retain(stream->point);
}

const struct handler stream_sync_handler = {.before = before_stream_sync,
                                            .succeeded = synchronized};

/* When two threads record one event at once, the driver may take either last. Whichever it is
 * covers the work submitted before both calls began, so the one that began later is kept. */
static void record_as_of(struct handle_entry *entry, uint64_t serial, struct point point,
                         bool early)
{
    if (!entry || serial < entry->event.recorded)
        return;
    point = point_retain(point);
    point_release(&entry->event.point);
    entry->event.point = point;
    entry->event.recorded = serial;
    entry->event.early = early;
}

void event_record(struct turn *turn, handle event, struct point point, bool early)
{
    record_as_of(turn_event(turn, event), turn->outbox.serial, point, early);
}

/* What another thread enqueues during the call may come behind the record, so must not count. The
 * call carries `point`, and releases it. Another process may see a shared event complete. */
static void begin_record(struct turn *turn, struct point point)
{
    const struct handle_entry *entry = turn_event(turn, turn->op->event);
    turn->carried->covered = point;
    turn->carried->serial = turn->outbox.serial;
    if (entry && entry->event.shared)
        turn_maybe_learn(turn, point);
}

static void before_record(struct turn *turn)
{
    struct stream *stream = turn_event(turn, turn->op->event) ? enqueue_other(turn) : NULL;
    if (stream)
        begin_record(turn, point_retain(stream->point));
}

static void recorded(struct turn *turn)
{
    const struct carried *carried = turn->carried;
    if (carried->serial)
        record_as_of(turn_event(turn, turn->op->event), carried->serial, carried->covered, false);
}

const struct handler event_record_handler = {before_record, recorded, .can_be_captured = true};

/* Whether the call names an event that was never recorded, and so orders nothing. If so, takes the
 * call's backtrace, for the hint of a race that may follow. */
static bool uses_empty_event(struct turn *turn)
{
    const struct handle_entry *entry = turn_event(turn, turn->op->event);
    if (!entry || entry->event.recorded || entry->event.shared)
        return false;
    turn_take_stack(turn);
    return true;
}

/* Notes the work that the event stands for now. */
static void cover_event(struct turn *turn, handle event)
{
    const struct handle_entry *entry = turn_event(turn, event);
    if (!entry)
        return;
    struct carried *carried = turn->carried;
    struct point *point = entry->event.early ? &carried->maybe_covered : &carried->covered;
    if (point->own || point->past)
        point_join(&turn->model->order.known, point, entry->event.point);
    else
        *point = point_retain(entry->event.point);
    carried->may_signal |= entry->event.shared;
}

void event_wait(struct turn *turn, struct stream *stream, const struct event *event)
{
    struct order *order = &turn->model->order;
    if (event->early)
        order_wait_for_start(order, stream, event->point);
    else
        order_wait(order, stream, event->point);
    if (event->shared)
        order_mark_unseen_wait(order, stream);
}

/* Another thread's record during the call may come too late for the wait, so must not count. */
static void before_wait(struct turn *turn)
{
    cover_event(turn, turn->op->event);
}

static void waited(struct turn *turn)
{
    bool empty = uses_empty_event(turn);
    struct stream *stream = turn_stream(turn);
    if (!stream)
        return;
    const struct carried *carried = turn->carried;
    bool early = carried->maybe_covered.own;
    event_wait(turn, stream,
               &(struct event){.point = early ? carried->maybe_covered : carried->covered,
                               .shared = carried->may_signal,
                               .early = early});
    if (empty) {
        stream->empty_wait = stream->point.own;
        stream->empty_wait_site = turn->op->site;
    }
}

const struct handler event_wait_handler = {before_wait, waited, .can_be_captured = true};

static void before_event_sync(struct turn *turn)
{
    cover_event(turn, turn->op->event);
    cover_event(turn, turn->op->second_event);
}

static void event_synchronized(struct turn *turn)
{
    synchronized(turn);
    if (turn->carried->maybe_covered.own)
        turn_maybe_learn(turn, turn->carried->maybe_covered);
    if (turn->carried->may_signal)
        order_maybe_learn_all(&turn->model->order);
    if (uses_empty_event(turn)) {
        turn->model->empty_query_serial = turn->outbox.serial;
        turn->model->empty_query_site = turn->op->site;
    }
}

const struct handler event_sync_handler = {
    .before = before_event_sync, .succeeded = event_synchronized, .only_reads_events = true};

struct point context_point(struct turn *turn, handle id)
{
    struct order *order = &turn->model->order;
    const struct context *context = map_get(&order->contexts, id);
    return context ? order_context_point(order, context) : (struct point){0};
}

static void before_context_sync(struct turn *turn)
{
    turn->carried->covered = context_point(turn, turn->op->context);
    turn->carried->doubts_raised = turn->model->order.doubts_raised;
}

static void context_synchronized(struct turn *turn)
{
    struct order *order = &turn->model->order;
    synchronized(turn);
    const struct context *context = map_get(&order->contexts, turn->op->context);
    if (context)
        unconfirmed_confirm_context(order, context, turn->carried->doubts_raised);
}

const struct handler context_sync_handler = {.before = before_context_sync,
                                             .succeeded = context_synchronized};

static void before_context_record(struct turn *turn)
{
    begin_record(turn, context_point(turn, turn->op->context));
}

const struct handler context_record_handler = {.before = before_context_record,
                                               .succeeded = recorded};

/* A wait for an interprocess event is an unseen wait, which needs a place in the order. It gets a
 * stream of its own, which all the context's later work follows. */
static void context_waited(struct turn *turn)
{
    struct order *order = &turn->model->order;
    const struct carried *carried = turn->carried;
    struct context *context = order_context(order, turn->op->context);
    if (!context)
        return;
    order_context_wait(order, context, carried->covered);
    order_context_wait(order, context, carried->maybe_covered);
    struct stream *waiter = carried->may_signal ? order_new_stream(order, context, false) : NULL;
    if (!waiter)
        return;
    order_enqueue(order, waiter);
    order_mark_unseen_wait(order, waiter);
    order_context_wait(order, context, waiter->point);
    order_end_stream(order, waiter);
}

const struct handler context_wait_handler = {.before = before_wait, .succeeded = context_waited};
