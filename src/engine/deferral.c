#include "src/engine/deferral.h"

#include "src/engine/ops/handlers.h"
#include "src/engine/recording/learning.h"
#include "src/engine/timeline/timeline.h"
#include "src/model/memory/blocks.h"
#include "src/stack/capture/stack.h"

#include <time.h>

/* Findings of deferred launches that are being put into words, by all threads and by this one. */
static _Atomic unsigned deliveries;
static PER_THREAD unsigned own_deliveries;

static inline bool continues_streak(const struct backlog *backlog, const struct operation *op)
{
    const struct streak *streak = &backlog->streak;
    return op->stream == streak->stream && op->context == streak->context &&
           streak_belongs_to(streak, op->site.thread) &&
           engine.destroyed_streams == streak->destroyed_streams;
}

static inline uint8_t *path_byte(struct backlog *backlog, stack_id stack)
{
    return &backlog->launched_from[stack % PATH_BITS / 8];
}

static inline uint8_t path_bit(stack_id stack)
{
    return (uint8_t)(1U << stack % 8);
}

void deferral_note_launch(struct turn *turn, const struct stream *stream)
{
    if (!engine.defers_launches)
        return;
    struct backlog *backlog = &turn->model->backlog;
    const struct operation *op = turn->op;
    stack_id stack = op->site.stack;
    bool may_go_on = !engine_learns() || order_follows_all(&turn->model->order, stream->point);
    backlog->streak.context = op->context;
    backlog->streak.stream = op->stream;
    backlog->streak.destroyed_streams = engine.destroyed_streams;
    streak_give_to(&backlog->streak, may_go_on ? op->site.thread : 0);
    if (stack)
        *path_byte(backlog, stack) |= path_bit(stack);
}

void deferral_note_call(struct turn *turn)
{
    struct backlog *backlog = &turn->model->backlog;
    if (turn->op->stream && !continues_streak(backlog, turn->op))
        streak_give_to(&backlog->streak, 0);
}

void deferral_stop(struct turn *turn)
{
    if (LIKELY(!engine.defers_launches))
        return;
    engine.defers_launches = false;
    streak_give_to(&turn->model->backlog.streak, 0);
}

static inline bool keeps_to_device(const struct memory *memory, const struct launch *launch)
{
    const struct kernel_facts *facts = inference_facts(launch);
    if (UNLIKELY(!facts))
        return false;
    bool strays = false;
    for (const struct slot *slot = facts->slots; slot < facts->slots + facts->slot_count; slot++) {
        uintptr_t word = launch_word(launch, slot->offset);
        strays |= slot->reaches_host | ((word != 0) & !memory_is_surely_device(memory, word));
    }
    return !strays;
}

static inline ALWAYS_INLINE bool is_routine(struct model *model, struct operation *op)
{
    return LIKELY(continues_streak(&model->backlog, op) && !op->event &&
                  !(op->flags & OP_IGNORED) && !model->captures.open.count &&
                  (*path_byte(&model->backlog, op->site.stack) & path_bit(op->site.stack)) &&
                  keeps_to_device(&model->memory, &op->launch)) &&
           (LIKELY(!engine_learns()) || learning_passes_over(model, &op->launch, op->site.stack));
}

HOT_CODE bool deferral_admits(struct operation *launch)
{
    if (!streak_belongs_to(&engine.model->backlog.streak, launch->site.thread))
        return false;
    engine_lock();
    bool routine = is_routine(engine.model, launch);
    engine_unlock();
    return routine;
}

static NEVER_INLINE void take_empty_turn(void)
{
    struct turn turn;
    engine_unlock();
    turn_begin(&turn, NULL);
    turn_end(&turn);
    engine_lock();
}

/* Takes the lock, once the backlog has room for a call with that many bytes of arguments. */
static inline struct backlog *lock_with_room(size_t bytes)
{
    engine_lock();
    struct backlog *backlog = &engine.model->backlog;
    while (UNLIKELY(backlog->count == BACKLOG_CALLS ||
                    bytes > BACKLOG_ARGUMENT_BYTES - backlog->argument_bytes))
        take_empty_turn();
    return backlog;
}

/* The lock is held. Filled member by member, as copying a struct that was only just built would
 * stall the CPU. */
static inline struct deferred_call *append(struct model *model, enum op_type type, const char *api,
                                           stack_id stack, int thread)
{
    struct deferred_call *call = &model->backlog.calls[model->backlog.count++];
    call->type = type;
    call->when = (struct milestone){.site = {api, stack, thread}, .serial = ++model->serial};
    return call;
}

HOT_CODE bool deferral_add_launch(struct operation *launch)
{
    const struct kernel *kernel = launch->launch.kernel;
    if (UNLIKELY(!streak_belongs_to(&engine.model->backlog.streak, launch->site.thread) ||
                 !kernel || kernel->argument_bytes > BACKLOG_ARGUMENT_BYTES))
        return false;
    size_t bytes = kernel->argument_bytes;
    struct backlog *backlog = lock_with_room(bytes);
    struct model *model = engine.model;
    bool routine =
        launch->is_routine ? continues_streak(backlog, launch) : is_routine(model, launch);
    if (LIKELY(routine)) {
        struct deferred_call *call =
            append(model, OP_KERNEL, launch->site.api, launch->site.stack, launch->site.thread);
        call->context = launch->context;
        call->stream = launch->stream;
        call->previous_launch = launch_take_place(call->when.serial);
        call->launch = launch->launch;
        call->launch.arguments = backlog->arguments + backlog->argument_bytes;
        if (bytes)
            memcpy(backlog->arguments + backlog->argument_bytes, launch->launch.arguments, bytes);
        backlog->argument_bytes += bytes;
    }
    engine_unlock();
    return routine;
}

HOT_CODE void engine_cache_news(enum op_type type, const char *api, int thread,
                                const struct cache_news *news)
{
    if (UNLIKELY(engine.stopped))
        return;
    stack_id stack = stack_capture_briefly();
    lock_with_room(0);
    append(engine.model, type, api, stack, thread)->news = *news;
    engine_unlock();
}

/* Asked for all at once, the blocks arrive side by side and not one after another. */
static void prefetch_blocks(struct model *model)
{
    const struct backlog *backlog = &model->backlog;
    for (size_t i = backlog->applied; i < backlog->count; i++) {
        const struct deferred_call *call = &backlog->calls[i];
        if (call->type == OP_KERNEL)
            launch_prefetch(&model->memory, &call->launch);
        else
            blocks_prefetch(&model->memory, call->news.address);
    }
}

static void apply_launch(struct turn *turn, struct operation *op, const struct deferred_call *call)
{
    op->site = call->when.site;
    op->context = call->context;
    op->stream = call->stream;
    op->launch = call->launch;
    turn_start(turn, op, call->when.serial);
    launch_apply(turn, call->previous_launch);
    if (UNLIKELY(engine.keeps_journal))
        timeline_note_call(turn);
    if (UNLIKELY(turn->outbox.count || limits_reached)) {
        deliveries++;
        own_deliveries++;
        turn_end_slowly(turn);
        own_deliveries--;
        deliveries--;
        engine_lock();
    }
}

void deferral_catch_up(struct turn *turn)
{
    struct model *model = engine.model;
    struct backlog *backlog = &model->backlog;
    struct operation op;
    clear_quickly(&op, sizeof op);
    op.type = OP_KERNEL;
    op.is_routine = true;
    *(struct carried *)op.scratch = (struct carried){.described = true, .was_deferred = true};
    prefetch_blocks(model);
    while (backlog->applied < backlog->count && !model->given_up) {
        const struct deferred_call *call = &backlog->calls[backlog->applied++];
        if (call->type == OP_KERNEL)
            apply_launch(turn, &op, call);
        else
            blocks_apply_news(model, call);
    }
    backlog->applied = backlog->count = backlog->argument_bytes = 0;
}

void deferral_await_findings(void)
{
    enum { LONGEST_WAIT_MS = 10000 };
    for (int waited = 0; deliveries > own_deliveries && waited < LONGEST_WAIT_MS; waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void deferral_leave_parent(void)
{
    deliveries = own_deliveries;
    if (engine.model)
        engine.model->backlog.applied = engine.model->backlog.count = 0;
}
