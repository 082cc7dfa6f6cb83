/* Kernel launches. */
#include "src/engine/discovery.h"
#include "src/engine/guards/guarding.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/recording/learning.h"
#include "src/engine/recording/prediction.h"
#include "src/engine/watching.h"
#include "src/model/kernel/plausibility.h"

PER_THREAD uint64_t latest_launch;

/* Returns whether the host may poll what the kernel writes there. */
static NEVER_INLINE bool prepare_host_word(struct turn *turn, const struct slot *slot,
                                           uintptr_t word)
{
    struct allocation *holder = memory_keeper(&turn->model->memory, word);
    if (!use_may_write(slot->use) || !holder)
        return use_may_write(slot->use) && slot->reaches_host;
    if (holder->kind != MEMORY_PINNED || holder->is_freed)
        return false;
    struct region pointer = region_linear(word, 1);
    bool signals = !engine_guards() || !guarding_expect_flag(turn, holder, &pointer, true);
    watching_kernel_writes(turn->model, &turn->outbox, memory_owner(holder, word), word,
                           WATCH_COMPARE);
    return signals;
}

/* The allocations that the launch will touch are fetched too, and arrive while it is forwarded. */
bool launch_prepare(struct turn *turn, const struct launch *launch)
{
    const struct kernel_facts *facts = inference_facts(launch);
    struct memory *memory = &turn->model->memory;
    bool signals = false, predicts = engine_learns();
    for (uint32_t i = 0; facts && i < facts->slot_count; i++) {
        const struct slot *slot = &facts->slots[i];
        uintptr_t word = launch_word(launch, slot->offset);
        if (LIKELY(word))
            accesses_prefetch(memory_likely_keeper(memory, word), predicts);
        if (UNLIKELY(memory_may_be_pinned(memory, word) || slot->reaches_host))
            signals |= prepare_host_word(turn, slot, word);
    }
    return signals;
}

void launch_prefetch(struct memory *memory, const struct launch *launch)
{
    const struct kernel_facts *facts = launch->kernel->facts;
    prediction_prefetch(launch);
    for (uint32_t i = 0; i < facts->slot_count; i++)
        accesses_prefetch(memory_likely_keeper(memory, launch_word(launch, facts->slots[i].offset)),
                          true);
}

/* Sharpens what the model's arguments suggest, and touches that. */
static inline ALWAYS_INLINE bool touch_arguments(struct submission *submission, size_t count,
                                                 uint64_t previous)
{
    struct model *model = submission->turn->model;
    const struct party *party = &submission->party;
    plausibility_weigh(&model->memory, model->arguments, count,
                       &(struct launcher){stamp_lane(submission->point.own),
                                          party->actor.site.thread, party->vendor});
    inference_learn(model->arguments, count, previous);
    return submission_touch_arguments(submission, model->arguments, count);
}

/* A kernel may write host memory that no recording has shown it to. Polled flags and the sources of
 * uploads must allow for that, so these arguments count as ever, but are in no finding. */
static bool touch_host_arguments(struct submission *submission, size_t count)
{
    struct argument *arguments = submission->turn->model->arguments;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (allocation_is_on_host(arguments[i].allocation))
            arguments[kept++] = arguments[i];
    bool quiet = submission->party.quiet;
    submission->party.quiet = true;
    submission->collects = false;
    bool signals = submission_touch_arguments(submission, arguments, kept);
    submission->party.quiet = quiet;
    submission->collects = true;
    return signals;
}

/* The same where launches may be recorded. */
static NEVER_INLINE bool touch_or_predict(struct submission *submission,
                                          const struct launch *launch, size_t count,
                                          uint64_t previous)
{
    struct model *model = submission->turn->model;
    const struct actor *actor = &submission->party.actor;
    if (!submission->snapshots && prediction_is_possible(launch)) {
        prediction_touch(submission, launch);
        return touch_host_arguments(submission, count);
    }
    if (submission->snapshots)
        submission->snapshots[submission->member] =
            snapshot_take(&model->memory, launch, actor_stack(actor));
    submission->has_unlearned = true;
    return touch_arguments(submission, count, previous);
}

static inline bool touch_launch(struct submission *submission, const struct launch *launch,
                                size_t count, uint64_t previous)
{
    if (UNLIKELY(submission->collects))
        return touch_or_predict(submission, launch, count, previous);
    return count && touch_arguments(submission, count, previous);
}

bool launch_touch(struct submission *submission, const struct launch *launch)
{
    struct model *model = submission->turn->model;
    struct kernel_facts *facts = inference_facts(launch);
    size_t count = 0;
    if (!facts) {
        submission_touch_unknown(submission);
        return false;
    }
    inference_run(&model->memory, facts, launch, true, model->arguments, &count);
    return touch_launch(submission, launch, count, submission->party.serial);
}

bool launch_wants_recording(struct turn *turn, struct launch *launch, stack_id stack)
{
    if (LIKELY(!engine_learns()) || !engine.checks_memory)
        return false;
    return !inference_facts(launch) || learning_wants_recording(turn, launch, stack);
}

static void before_kernel(struct turn *turn)
{
    struct stream *stream;
    bool signals =
        turn->carried->described && engine.checks_memory && launch_prepare(turn, &turn->op->launch);
    turn->op->wants_recording =
        launch_wants_recording(turn, &turn->op->launch, turn->op->site.stack);
    if (UNLIKELY(signals) && (stream = turn_stream(turn)))
        turn_expect_signal(turn, stream);
}

/* Leaves the arguments in the model. Returns false if they are unknown. */
static NEVER_INLINE bool infer(struct turn *turn, size_t *count)
{
    struct model *model = turn->model;
    const struct launch *launch = &turn->op->launch;
    struct kernel_facts *facts = inference_facts(launch);
    if (UNLIKELY(!facts))
        return false;
    if (UNLIKELY(!inference_run(&model->memory, facts, launch, false, model->arguments, count))) {
        discover_arguments(turn, launch);
        inference_run(&model->memory, facts, launch, true, model->arguments, count);
    }
    return true;
}

/* The same for a routine launch, which leaves nothing to ask. Returns their count. A prediction
 * needs only those in host memory, and there are none. */
static inline size_t infer_routinely(struct turn *turn)
{
    struct model *model = turn->model;
    struct launch *launch = &turn->op->launch;
    if (launch->likeness.origin)
        learning_note_passed(turn, launch);
    return prediction_is_possible(launch)
               ? 0
               : inference_run_routinely(&model->memory, launch, model->arguments);
}

struct stream *launch_apply(struct turn *turn, uint64_t previous)
{
    struct model *model = turn->model;
    size_t count = turn->op->is_routine ? infer_routinely(turn) : 0;
    bool known = turn->op->is_routine || !engine.checks_memory || infer(turn, &count);
    struct stream *stream = turn_stream(turn);
    if (UNLIKELY(!stream))
        return NULL;
    struct submission submission;
    order_enqueue(&model->order, stream);
    order_run_code(&model->order, stream);
    submission_begin(&submission, turn, stream, stream->point, 1, false);
    if (UNLIKELY(!known)) {
        submission_touch_unknown(&submission);
    } else if (engine.checks_memory &&
               UNLIKELY(touch_launch(&submission, &turn->op->launch, count, previous))) {
        turn_signal(turn, stream);
        if (!engine.kernels_signal)
            engine.kernels_signal = true;
    }
    submission_log(&submission);
    submission_end(&submission, NULL);
    if (UNLIKELY(turn->op->event))
        event_record(turn, turn->op->event, stream->point, true);
    return stream;
}

void launch_apply_pointerless(struct model *model, struct stream *stream,
                              const struct deferred_call *call)
{
    order_enqueue(&model->order, stream);
    order_run_code(&model->order, stream);
    struct work *work = worklog_add(&model->log, &model->order.known, stream->point.own);
    if (LIKELY(work))
        work_fill_in(work, OP_KERNEL, call->site, call->kernel, stream->label);
}

static void kernel_launched(struct turn *turn)
{
    const struct stream *stream = launch_apply(turn, launch_take_place(turn->outbox.serial));
    if (LIKELY(stream))
        deferral_note_launch(turn, stream);
}

const struct handler kernel_handler = {before_kernel, kernel_launched, .can_be_captured = true};

/* A stale word may point to memory that another stream is about to give back. Only cuMemFree waits
 * for the device before it does so. */
static bool is_safe_to_read(const struct allocation *allocation, struct use use)
{
    const struct allocation *root = allocation_root(allocation);
    return root->kind == MEMORY_DEVICE && !allocation->is_freed && !root->is_freed &&
           !root->discovered &&
           (root->allocator == ALLOCATOR_PLAIN || use.evidence != EVIDENCE_UNDECIDED);
}

size_t engine_list_buffers(const struct launch *launch, struct argument_buffer *buffers,
                           size_t room)
{
    size_t count = 0;
    engine_lock();
    const struct kernel_facts *facts = inference_facts(launch);
    for (uint32_t i = 0; facts && i < facts->slot_count && count < room; i++) {
        const struct slot *slot = &facts->slots[i];
        uintptr_t word = launch_word(launch, slot->offset);
        const struct allocation *keeper = memory_keeper(&engine.model->memory, word);
        size_t twin = 0;
        while (twin < count && buffers[twin].address != word)
            twin++;
        if (twin == count && keeper && is_safe_to_read(keeper, slot->use))
            buffers[count++] =
                (struct argument_buffer){slot->offset, word, keeper->range.end - word};
    }
    engine_unlock();
    return count;
}
