#include "src/engine/turn.h"

#include "src/engine/delivery.h"
#include "src/engine/episodes.h"
#include "src/engine/guards/guarding.h"
#include "src/engine/recording/suspicions.h"
#include "src/engine/watching.h"
#include "src/model/order/unconfirmed.h"
#include "src/report/report.h"
#include "src/stack/capture/stack.h"

#include <pthread.h>

static const struct {
    bool stops;
    const char *counted, *lost;
} limit_words[LIMIT_COUNT] = {
#define LIMIT(constant, value, stops, counted, lost) {stops, counted, lost},
#include "src/model/limits.def"
#undef LIMIT
};

static void note_limit(enum limit limit)
{
    const char *lost = limit_words[limit].stops
                           ? "only wrong-stream and callback are checked from here on"
                           : limit_words[limit].lost;
    if (limit == LIMIT_MEMORY)
        report_note("out of memory: %s", lost);
    else
        report_note("reached the limit of %zu %s: %s", limits[limit], limit_words[limit].counted,
                    lost);
}

void turn_begin_slowly(struct turn *turn)
{
    guarding_catch_up(turn);
}

void turn_end_slowly(struct turn *turn)
{
    struct model *model = turn->model;
    if (model->history.episodes.count)
        episodes_advance(turn);
    if (turn->outbox.count && engine_learns())
        suspicions_hold_back(turn);
    unsigned fresh = limits_reached & ~model->limits_noted;
    model->limits_noted |= fresh;
    limits_reached = 0;
    for (unsigned limit = 0; fresh >> limit; limit++)
        model->given_up |= (fresh >> limit & 1) && limit_words[limit].stops;
    if (model->given_up) {
        engine.stopped = true;
        outbox_clear(&turn->outbox); /* an edge may be missing */
    }
    engine_unlock();
    for (unsigned limit = 0; fresh >> limit; limit++)
        if (fresh >> limit & 1)
            note_limit(limit);
    deliver_outbox(&turn->outbox);
}

void turn_report_held_back(struct operation *op)
{
    struct turn turn;
    turn_begin(&turn, op);
    guarding_lower_all(&turn);
    watching_finish(turn.model, &turn.outbox);
    episodes_finish(&turn);
    guarding_finish(&turn);
    turn_end(&turn);
    turn_begin(&turn, op);
    suspicions_release(&turn);
    engine_unlock();
    deliver_outbox(&turn.outbox);
    deliver_undecided();
}

static pthread_key_t exit_key;
static bool has_exit_key;
static PER_THREAD int exit_rounds, watched_thread;

/* A per-thread stream ends with its thread, whose id may be reused. Other destructors may still use
 * the stream, so this waits a round. */
static void on_thread_exit(void *value)
{
    if (!exit_rounds++ && pthread_setspecific(exit_key, value) == 0)
        return;
    if (engine.stopped)
        return;
    struct turn turn;
    turn_begin(&turn, NULL);
    order_end_thread(&turn.model->order, watched_thread);
    streak_set_stream(&turn.model->backlog.streak, 0);
    watched_thread = 0;
    turn_end(&turn);
}

static NEVER_INLINE void watch_thread(int thread)
{
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, &exit_key);
    watched_thread = thread;
}

/* A stream whose creation was not seen counts as blocking, which can only hide a race. */
static NEVER_INLINE struct stream *adopt_stream(struct model *model, const struct operation *op)
{
    struct context *context = order_context(&model->order, op->context);
    struct handle_entry *entry = handles_add(&model->handles, &model->order, HANDLE_STREAM,
                                             op->stream, op->context, last_serial());
    if (!context || !entry || !(entry->stream = order_new_stream(&model->order, context, true)))
        return NULL;
    entry->label = entry->stream->label;
    return entry->stream;
}

struct stream *turn_stream(struct turn *turn)
{
    const struct operation *op = turn->op;
    if (op->stream > STREAM_PER_THREAD) {
        struct handle_entry *entry = handles_find(&turn->model->handles, HANDLE_STREAM, op->stream);
        if (LIKELY(entry && (entry->stream || entry->dead)))
            return entry->stream;
        return adopt_stream(turn->model, op);
    }
    if (UNLIKELY(!op->stream || !op->context))
        return NULL;
    if (op->stream == STREAM_PER_THREAD && UNLIKELY(watched_thread != op->site.thread) &&
        !turn->carried->was_deferred)
        watch_thread(op->site.thread);
    return order_default_stream(&turn->model->order, op->context, op->stream, op->site.thread);
}

struct handle_entry *turn_event(struct turn *turn, handle event)
{
    struct model *model = turn->model;
    struct handle_entry *entry = handles_find(&model->handles, HANDLE_EVENT, event);
    if (entry || !event)
        return entry && !entry->buried ? entry : NULL;
    /* Its creation was not seen, so its records may not be either. */
    entry = handles_add(&model->handles, &model->order, HANDLE_EVENT, event, turn->op->context,
                        last_serial());
    if (entry)
        entry->event.shared = true;
    return entry;
}

void turn_take_stack(struct turn *turn)
{
    if (turn->op->site.stack)
        return;
    engine_unlock();
    turn->op->site.stack = stack_capture();
    engine_lock();
}

void turn_learn(struct turn *turn, struct point point)
{
    if (watches_count(&turn->model->watches))
        watching_before_learning(turn->model, &turn->outbox, point);
    unconfirmed_confirm_lane(&turn->model->order, point.own);
    order_learn(&turn->model->order, point);
    if (engine_records())
        turn->model->history.has_news = true;
    if (watches_count(&turn->model->watches))
        watching_after_learning(turn->model, &turn->outbox);
    if (UNLIKELY(turn->model->guards.count))
        guarding_after_learning(turn);
}

void turn_maybe_learn(struct turn *turn, struct point point)
{
    watching_before_flag(turn->model, &turn->outbox, point);
    order_maybe_learn(&turn->model->order, point);
    if (UNLIKELY(turn->model->guards.count))
        guarding_after_signal(turn, point);
}

void turn_expect_signal(struct turn *turn, struct stream *stream)
{
    turn->carried->may_signal = true;
    turn->carried->serial = turn->outbox.serial;
    struct point before = order_next_point(&turn->model->order, stream);
    turn_maybe_learn(turn, before);
    point_release(&before);
}

void turn_signal(struct turn *turn, struct stream *stream)
{
    order_maybe_learn(&turn->model->order, stream->point);
    if (UNLIKELY(turn->model->guards.count))
        guarding_after_signal(turn, stream->point);
}
