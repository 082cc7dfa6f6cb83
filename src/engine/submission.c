#include "src/engine/submission.h"

#include "src/checks/capture.h"
#include "src/checks/judge.h"
#include "src/engine/episodes.h"
#include "src/output/counters.h"
#include "src/stack/capture/stack.h"

void submission_begin(struct submission *submission, struct turn *turn, struct stream *stream,
                      struct point point, size_t members, bool compare_members)
{
    const struct order *order = &turn->model->order;
    submission->turn = turn;
    submission->stream = stream;
    submission->point = point;
    submission->first = point.own;
    /* Member by member: a copy of a struct that was only just built would stall the CPU. */
    struct party *party = &submission->party;
    *party = (struct party){.serial = turn->outbox.serial};
    party->actor.site = turn->op->site;
    party->actor.kernel = turn_kernel(turn);
    if (stream)
        party->actor.stream = stream->label;
    party->vendor = stack_in_vendor_library(turn->op->site.stack);
    party->quiet = turn_is_ignored(turn);
    party->recorded = turn->op->type == OP_KERNEL && turn->op->recording;
    if (UNLIKELY(order->any_unseen_wait) && order_behind_unseen_wait(order, point))
        party->doubts = DOUBT_UNSEEN_WAIT;
    submission->finished = submission->freed_checked = false;
    submission->collects = compare_members || engine_records();
    if (UNLIKELY(submission->collects)) {
        submission->collects =
            history_start_footprint(&turn->model->history, &submission->footprint, members);
        submission->snapshots = submission->collects && turn->op->recording
                                    ? model_calloc(members, sizeof(void *))
                                    : NULL;
        submission->has_unlearned = false;
        submission_select(submission, 0);
    }
}

void submission_select(struct submission *submission, uint32_t member)
{
    submission->member = member;
    if (submission->collects)
        submission->footprint.parties[member] = submission->party;
}

void submission_compare_members(struct submission *submission, const struct topology *topology)
{
    if (submission->collects && !turn_is_ignored(submission->turn))
        judge_members(&submission->turn->outbox, &submission->footprint, topology, false);
}

/* A launch that still wants a recording has been counted by whoever failed to give it one. */
static void count_unrecorded(const struct submission *submission)
{
    const struct operation *op = submission->turn->op;
    if ((op->type == OP_KERNEL || op->type == OP_GRAPH_LAUNCH) && !op->wants_recording)
        counter_add(submission->has_unlearned ? COUNTER_INEXACT_LAUNCHES : COUNTER_LEARNED_LAUNCHES,
                    1);
}

void submission_end(struct submission *submission, struct graph *graph)
{
    if (LIKELY(!submission->collects))
        return;
    if (engine_learns())
        count_unrecorded(submission);
    if (engine_records())
        episodes_add(submission, graph);
    snapshots_free(submission->snapshots, submission->footprint.party_count);
    footprint_free(&submission->footprint, &submission->turn->model->memory);
}

enum { LIBRARY_MEMORY = 1, PROGRAM_MEMORY = 2 };

/* A library's variables are discovered, not allocated. */
static unsigned whose(struct memory *memory, uintptr_t address)
{
    const struct allocation *holder = memory_find(memory, address);
    return !holder ? 0 : holder->vendor || holder->discovered ? LIBRARY_MEMORY : PROGRAM_MEMORY;
}

/* Whether one of NVIDIA's libraries only fills memory of its own, as cuFFT does when it makes a
 * plan. That is meant to run at once, also during a capture. */
static NEVER_INLINE bool is_library_setup(const struct submission *submission)
{
    if (!submission->party.vendor)
        return false;
    const struct operation *op = submission->turn->op;
    struct memory *memory = &submission->turn->model->memory;
    const struct kernel_facts *facts =
        turn_kernel(submission->turn) ? inference_facts(&op->launch) : NULL;
    unsigned owners = 0;
    for (uint32_t i = 0; facts && i < facts->slot_count; i++)
        owners |= whose(memory, launch_word(&op->launch, facts->slots[i].offset));
    for (size_t i = 0; i < op->transfer_count; i++)
        owners |= whose(memory, op->transfers[i].destination.address) |
                  whose(memory, op->transfers[i].source.address);
    return owners == LIBRARY_MEMORY;
}

static void log_work(struct turn *turn, const struct stream *stream, stamp own)
{
    struct operation *op = turn->op;
    op->lane = stamp_lane(own);
    op->tick = (uint32_t)own;
    struct work *work = worklog_add(&turn->model->log, &turn->model->order.known, own);
    if (UNLIKELY(!work))
        return;
    work_fill_in(work, op->type, op->site, turn_kernel(turn), stream->label);
    if (UNLIKELY(engine.options->blame))
        worklog_describe(work, op, turn->outbox.serial);
}

void submission_log(struct submission *submission)
{
    struct turn *turn = submission->turn;
    struct model *model = turn->model;
    if (UNLIKELY(model->captures.open.count) && !turn_is_ignored(turn) &&
        !is_library_setup(submission)) {
        struct actor actor = turn_actor(turn, submission->stream);
        capture_check_escape(model, &turn->outbox, &actor);
    }
    if (LIKELY(!submission->finished))
        log_work(turn, submission->stream, submission->point.own);
}
