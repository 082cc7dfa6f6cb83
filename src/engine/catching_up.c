#include "src/engine/catching_up.h"

#include "src/engine/ops/handlers.h"
#include "src/engine/timeline/timeline.h"
#include "src/model/memory/blocks.h"

#include <string.h>
#include <time.h>

/* Findings of deferred launches that are being put into words, by all threads and by this one. */
static _Atomic unsigned deliveries;
static PER_THREAD unsigned own_deliveries;

/* If its outbox has drafts, the backlog's first call has been applied, and they are that call's. */
static struct turn clerks_turn;

/* A launch's arguments, made again from its kept words. It is all 0 between two launches. */
static unsigned char arguments[MAX_SLOTS * WORD];

/* A deferred call as an operation. */
struct replay {
    struct operation op;
    struct transfer transfer;
    struct stream *stream; /* of `op`, if that is a launch and the lock has been held since */
};

static void replay_start(struct replay *replay)
{
    clear_quickly(replay, sizeof *replay);
    replay->op.transfers = &replay->transfer;
    replay->op.is_routine = true;
    *(struct carried *)replay->op.scratch =
        (struct carried){.described = true, .was_deferred = true};
}

static bool is_news(const struct deferred_call *call)
{
    return call->type == OP_ALLOC || call->type == OP_FREE;
}

static void prefetch_call(struct memory *memory, const struct deferred_call *call)
{
    if (is_news(call))
        blocks_prefetch(memory, call->news.address);
    else if (call->is_whole)
        launch_prefetch(memory, deferred_launch(call));
    for (size_t i = 0; i < call->word_count; i++)
        accesses_prefetch(memory_likely_keeper(memory, deferred_words(call)[i].value), false);
}

/* Asked for all at once, the blocks arrive side by side and not one after another. */
static void prefetch_calls(struct model *model, size_t position, size_t end)
{
    enum { RING_AHEAD = 16 * CACHE_LINE }; /* since only a call's size leads to the next */
    while (position < end) {
        const struct deferred_call *call = backlog_at(&model->backlog, position);
        prefetch_lines((const char *)call + RING_AHEAD, 1);
        prefetch_call(&model->memory, call);
        position += call->size;
    }
}

static void start_turn(struct turn *turn, struct replay *replay, const struct deferred_call *call)
{
    struct operation *op = &replay->op;
    replay->stream = NULL;
    op->type = call->type;
    op->site = call->site;
    op->context = call->context;
    op->stream = call->stream;
    op->transfer_count = call->type == OP_MEMSET;
    if (call->type == OP_MEMSET)
        replay->transfer.destination =
            region_linear(call->filled.start, call->filled.end - call->filled.start);
    else if (call->is_whole)
        op->launch = *deferred_launch(call);
    else
        op->launch = (struct launch){.kernel = call->kernel, .arguments = arguments};
    turn_start(turn, op, call->serial);
}

static struct stream *apply_launch(struct turn *turn, const struct deferred_call *call)
{
    const struct kept_word *words = deferred_words(call), *end = words + call->word_count;
    for (const struct kept_word *word = words; word < end; word++)
        memcpy(arguments + word->offset, &word->value, WORD);
    struct stream *stream = launch_apply(turn, call->previous_launch);
    for (const struct kept_word *word = words; word < end; word++)
        memset(arguments + word->offset, 0, WORD);
    return stream;
}

static NEVER_INLINE void apply_in_turn(struct turn *turn, struct replay *replay,
                                       const struct deferred_call *call)
{
    start_turn(turn, replay, call);
    if (call->type == OP_KERNEL)
        replay->stream = apply_launch(turn, call);
    else
        transfer_handler.succeeded(turn);
    if (UNLIKELY(engine.keeps_journal))
        timeline_note_call(turn);
}

static inline bool is_on_last_stream(const struct replay *replay, const struct deferred_call *call)
{
    const struct operation *last = &replay->op;
    return replay->stream && call->stream == last->stream && call->context == last->context &&
           call->site.thread == last->site.thread;
}

/* Returns whether the call took the turn. One that can give no finding need not. */
static inline bool apply(struct turn *turn, struct replay *replay, const struct deferred_call *call)
{
    if (is_news(call)) {
        blocks_apply_news(engine.model, call);
        return false;
    }
    if (call->type == OP_KERNEL && !call->word_count && !call->is_whole && !engine.keeps_journal &&
        is_on_last_stream(replay, call)) {
        launch_apply_pointerless(engine.model, replay->stream, call);
        return false;
    }
    apply_in_turn(turn, replay, call);
    return true;
}

static NEVER_INLINE void take_clerks_drafts(struct turn *turn, struct replay *replay,
                                            const struct deferred_call *call)
{
    start_turn(turn, replay, call);
    for (size_t i = 0; i < clerks_turn.outbox.count; i++)
        outbox_add(&turn->outbox, &clerks_turn.outbox.drafts[i]);
    outbox_clear(&clerks_turn.outbox);
}

static NEVER_INLINE void deliver(struct turn *turn)
{
    deliveries++;
    own_deliveries++;
    turn_end_slowly(turn);
    own_deliveries--;
    deliveries--;
    engine_lock();
}

static void mark_applied(struct backlog *backlog, size_t position)
{
    atomic_store_explicit(&backlog->applied, position, memory_order_release);
}

void catch_up(struct turn *turn)
{
    struct model *model = engine.model;
    struct backlog *backlog = &model->backlog;
    struct replay replay;
    replay_start(&replay);
    prefetch_calls(model, backlog_applied(backlog), backlog_added(backlog));
    while (backlog_waiting(backlog) && !model->given_up) {
        const struct deferred_call *call = backlog_at(backlog, backlog_applied(backlog));
        mark_applied(backlog, backlog_applied(backlog) + call->size);
        if (UNLIKELY(clerks_turn.outbox.count))
            take_clerks_drafts(turn, &replay, call);
        else if (!apply(turn, &replay, call))
            continue;
        if (UNLIKELY(turn->outbox.count || limits_reached)) {
            replay.stream = NULL;
            deliver(turn);
        }
    }
    outbox_clear(&clerks_turn.outbox);
    backlog_clear(backlog);
}

bool catch_up_quietly(void)
{
    struct model *model = engine.model;
    struct backlog *backlog = &model->backlog;
    const size_t start = backlog_applied(backlog), end = backlog_added(backlog);
    if (start == end || clerks_turn.outbox.count || model->given_up)
        return false;
    struct replay replay;
    replay_start(&replay);
    prefetch_calls(model, start, end);
    size_t position = start;
    while (position < end && !limits_reached) {
        const struct deferred_call *call = backlog_at(backlog, position);
        apply(&clerks_turn, &replay, call);
        if (UNLIKELY(clerks_turn.outbox.count))
            break;
        position += call->size;
    }
    mark_applied(backlog, position);
    return position != start;
}

void catch_up_await_findings(void)
{
    enum { LONGEST_WAIT_MS = 10000 };
    for (int waited = 0; deliveries > own_deliveries && waited < LONGEST_WAIT_MS; waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void catch_up_leave_parent(void)
{
    deliveries = own_deliveries;
    outbox_start(&clerks_turn.outbox, NULL);
    if (engine.model)
        backlog_clear(&engine.model->backlog);
}
