/* The half of submission.h that finds the memory of each access, has it checked, and keeps it. */
#include "src/engine/guards/guarding.h"
#include "src/engine/searching.h"
#include "src/engine/watching.h"
#include "src/model/order/unconfirmed.h"
#include "src/output/counters.h"

static inline void collect(struct submission *submission, struct allocation *allocation,
                           const struct region *region)
{
    const struct party *party = &submission->party;
    if (LIKELY(!submission->collects))
        return;
    /* A kernel's predicted use is compared only with recordings. They know the allocation, and
     * past_owners_find the block. */
    if (party->use.basis && !party->recorded && !party->actor.node_api && !allocation->is_freed)
        allocation = NULL;
    footprint_add(&submission->footprint, submission->member, party->use, region, ALL_BYTES,
                  allocation);
}

/* Only what lies within one block is held to its lifetime: a pool may clear or copy all of its
 * memory at once. */
static void touch_blocks(struct submission *submission, const struct allocation *parent,
                         const struct region *region)
{
    uintptr_t end = region_end(region);
    FOR_EACH_OVERLAP(range, *parent->blocks, region->address, end)
    {
        struct allocation *block = allocation_of(range);
        block->touched = true;
        if (range->start > region->address || range->end < end || pool_caches(block->pool))
            continue;
        if (block->is_freed)
            check_freed(submission, block, region->address);
        else if (!submission->party.recorded)
            check_begun(submission, block, region->address);
    }
}

/* The host's checksums must know of every device write, checked or not. */
static void touch_host(struct submission *submission, const struct allocation *allocation,
                       const struct region *region)
{
    struct turn *turn = submission->turn;
    struct address_range bytes =
        use_is_observed(submission->party.use)
            ? (struct address_range){region->address, region_end(region)}
            : (struct address_range){allocation->range.start, allocation->range.end};
    if (!submission->finished)
        unconfirmed_note_host_write(&turn->model->order, submission->stream, bytes);
    if (watches_count(&turn->model->watches))
        watching_act(turn->model, &turn->outbox, region, WATCH_DROP);
}

static void touch_allocation(struct submission *submission, struct allocation *allocation,
                             const struct region *region, struct use use)
{
    struct model *model = submission->turn->model;
    const struct knowledge *known = &model->order.known;
    bool writes = use_may_write(use);
    submission->party.use = use;
    allocation->touched = true;
    collect(submission, allocation, region);
    if (UNLIKELY(allocation->is_freed)) {
        check_freed(submission, allocation, region->address);
        return;
    }
    if (UNLIKELY(allocation->blocks))
        touch_blocks(submission, allocation, region);
    if (UNLIKELY(allocation_is_on_host(allocation)) && writes)
        touch_host(submission, allocation, region);
    if (engine_guards() && allocation->kind != MEMORY_DEVICE)
        guarding_add(submission, allocation, region);

    /* Pageable memory may be freed and allocated again unseen, so a copy's use of it is in no race
     * with later work. It is still checked against the kernels that were given the memory. */
    if (UNLIKELY(allocation->kind == MEMORY_PAGEABLE) && use_is_observed(use)) {
        if (!frontier_precedes(known, allocation->kernel_writes, submission->point))
            search_keeper(submission, allocation, region);
        submission->party.quiet = true;
    }
    if (UNLIKELY(submission->party.quiet)) {
        if (!writes || !allocation_is_on_host(allocation))
            return;
    } else if (LIKELY(!submission->party.recorded)) {
        check_begun(submission, allocation, region->address);
        search_everywhere(submission, allocation, region);
    } else {
        search_predecessors(submission, allocation, region);
    }
    if (use_is_plausible(use))
        allocation->last_lane = (uint16_t)stamp_lane(submission->point.own);
    if (submission->finished)
        return;
    accesses_add(&model->accesses, known, allocation, region, &submission->party,
                 submission->party.use, submission->point);
    submission->stream->lane->last_access = submission->point.own;
}

static NEVER_INLINE void touch(struct submission *submission, struct allocation *allocation,
                               const struct region *region, struct use use)
{
    bool quiet = submission->party.quiet;
    touch_allocation(submission, allocation, region, use);
    submission->party.quiet = quiet;
}

/* The usual case, in which touch() would find nothing to check but a block's predecessors: live
 * device memory whose allocation and accesses are all on this lane, or are none. */
static inline bool is_private(const struct allocation *allocation, uint32_t lane)
{
    const struct allocation *root = allocation_root(allocation);
    stamp used = allocation->all_uses.own, begins = allocation->begins;
    /* One test for all, since each is nearly always 0. */
    uintptr_t obstacles = (uintptr_t)allocation->blocks |
                          (UNLIKELY(root->allocator == ALLOCATOR_MAPPED) && root->next_alias) |
                          (uintptr_t)allocation->all_uses.past |
                          (uintptr_t)allocation->all_writes.past |
                          (root == allocation ? 0 : root->all_uses.own);
    return LIKELY(!obstacles && allocation->kind == MEMORY_DEVICE && !allocation->is_freed) &&
           LIKELY(stamp_lane(used) == lane || !used) &&
           LIKELY(!begins || stamp_lane(begins) == lane);
}

static NEVER_INLINE void check_predecessors(struct submission *submission, struct allocation *block,
                                            uintptr_t address, size_t width, struct use use)
{
    struct region region = region_linear(address, width);
    submission->party.use = use;
    search_predecessors(submission, block, &region);
}

static NEVER_INLINE void keep_private(struct submission *submission, struct allocation *allocation,
                                      uintptr_t address, size_t width, struct use use)
{
    struct model *model = submission->turn->model;
    struct region region = region_linear(address, width);
    accesses_add(&model->accesses, &model->order.known, allocation, &region, &submission->party,
                 use, submission->point);
}

/* What touch() comes to for private memory. The caller sets its lane's `last_access`. */
static inline ALWAYS_INLINE void touch_private(struct submission *submission,
                                               struct allocation *allocation, uintptr_t address,
                                               size_t width, struct use use)
{
    stamp own = submission->point.own;
    if (UNLIKELY(allocation->predecessor_count))
        check_predecessors(submission, allocation, address, width, use);
    allocation->touched = true;
    if (LIKELY(use_is_plausible(use)))
        allocation->last_lane = (uint16_t)stamp_lane(own);
    /* An undecided word gives the same verdicts wherever in its block it points. */
    bool from_start =
        LIKELY(address == allocation->base) || (use.evidence == EVIDENCE_UNDECIDED && !use.basis);
    if (UNLIKELY(!allocation->parent || !from_start ||
                 !accesses_hold(allocation, width, &submission->party, use, own)))
        keep_private(submission, allocation, address, width, use);
}

/* A caching pool's free proves nothing, so what is done to such a block later counts as done to its
 * parent. */
static struct allocation *past_cached_block(struct allocation *keeper)
{
    if (LIKELY(!keeper->is_freed) || !keeper->parent || !pool_caches(keeper->pool))
        return keeper;
    keeper->used_after_free = true;
    return keeper->parent;
}

static void touch_block(struct submission *submission, struct allocation *block,
                        const struct region *region, struct use use)
{
    if (UNLIKELY(submission->finished || submission->party.staged || submission->party.quiet ||
                 submission->party.recorded || !region_is_linear(region) ||
                 !is_private(block, stamp_lane(submission->point.own)))) {
        touch(submission, block, region, use);
        return;
    }
    submission->party.use = use;
    collect(submission, block, region);
    touch_private(submission, block, region->address, region->width, use);
    submission->stream->lane->last_access = submission->point.own;
}

void submission_touch_region(struct submission *submission, const struct region *region,
                             struct use use)
{
    struct memory *memory = &submission->turn->model->memory;
    if (!region->width)
        return;
    uintptr_t end = region_end(region);
    struct allocation *keeper = memory_keeper(memory, region->address);
    if (LIKELY(keeper && past_cached_block(keeper)->parent && end <= keeper->range.end)) {
        touch_block(submission, keeper, region, use);
        return;
    }
    struct allocation *first = memory_holder(memory, region->address);
    touch(submission, first, region, use);
    if (end <= first->range.end || first->allocator != ALLOCATOR_MAPPED)
        return;
    FOR_EACH_OVERLAP(range, memory->index, first->range.end, end)
    if (region_meets_range(region, range->start, range->end))
        touch(submission, allocation_of(range), region, use);
}

static void note_kernel_write(struct submission *submission, const struct argument *argument)
{
    const struct knowledge *known = &submission->turn->model->order.known;
    struct allocation *owner = memory_owner(argument->allocation, argument->address);
    if (argument->address < owner->lowest_kernel_write ||
        frontier_is_done(known, owner->kernel_writes))
        owner->lowest_kernel_write = argument->address;
    frontier_add(known, &owner->kernel_writes, submission->point);
    watching_kernel_writes(submission->turn->model, &submission->turn->outbox, owner,
                           argument->address, 0);
}

/* Pageable memory has no known bounds, and uploads from it are staged unchecked. So the launch also
 * counts, once, as one whose memory is unknown. */
static void note_pageable_write(struct submission *submission, struct allocation *pageable)
{
    struct model *model = submission->turn->model;
    if (model->opaque_serial != submission->party.serial)
        submission_touch_unknown(submission);
    frontier_add(&model->order.known, &pageable->kernel_writes, submission->point);
}

/* Returns whether the host may poll what it points to. */
static NEVER_INLINE bool touch_argument(struct submission *submission,
                                        const struct argument *argument)
{
    struct region byte = region_linear(argument->address, 1);
    struct allocation *keeper = argument->allocation;
    /* A word that points between a pool's live blocks is stale, unless it is a graph's. */
    if (keeper->is_freed && keeper->parent && !use_is_plausible(argument->use) &&
        !pool_caches(keeper->pool))
        return false;
    if (!submission->party.actor.node_api &&
        (use_is_plausible(argument->use) || argument->slot->holder == IN_LIST))
        past_cached_block(keeper);
    if (pool_caches(keeper->pool) && (keeper->blocks || (keeper->parent && keeper->is_freed))) {
        keeper = allocation_root(keeper);
        if (!keeper->serves_graphs || !use_is_plausible(argument->use))
            return false;
    }
    touch(submission, keeper, &byte, argument->use);
    if (argument->allocation->kind == MEMORY_PAGEABLE && use_may_write(argument->use)) {
        note_pageable_write(submission, argument->allocation);
        return true;
    }
    bool writes_pinned = argument->allocation->kind == MEMORY_PINNED &&
                         !argument->allocation->is_freed && use_may_write(argument->use);
    if (writes_pinned)
        note_kernel_write(submission, argument);
    /* A guard shows whether it does, unless launch_prepare could not raise one. */
    return writes_pinned && (!engine_guards() || submission->turn->carried->may_signal);
}

bool submission_touch_arguments(struct submission *submission, const struct argument *arguments,
                                size_t count)
{
    const struct point point = submission->point;
    bool plain = !submission->collects && !turn_is_ignored(submission->turn), signals = false;
    for (const struct argument *each = arguments; each < arguments + count; each++) {
        if (UNLIKELY(!plain || !is_private(each->allocation, stamp_lane(point.own))))
            signals |= touch_argument(submission, each);
        else
            touch_private(submission, each->allocation, each->address, 1, each->use);
    }
    if (count)
        submission->stream->lane->last_access = point.own;
    return signals;
}

void submission_touch_unknown(struct submission *submission)
{
    struct model *model = submission->turn->model;
    counter_add(COUNTER_UNCHECKED_LAUNCHES, 1);
    submission->has_unlearned = true;
    model->opaque_serial = submission->party.serial;
    frontier_add(&model->order.known, &model->opaque_launches, submission->point);
}

void submission_watch(struct submission *submission, const struct region *source)
{
    struct turn *turn = submission->turn;
    if (!source->width || submission->finished || turn_is_ignored(turn) ||
        !options_check(engine.options, KIND_HOST_BUFFER))
        return;
    struct allocation *holder = memory_holder(&turn->model->memory, source->address);
    submission->party.use = use_observed(ACCESS_READ);
    if (allocation_is_on_host(holder) &&
        watching_start(turn->model, &turn->outbox, &submission->party, submission->point, holder,
                       source))
        counter_add(COUNTER_SAMPLED_BUFFERS, 1);
}

void submission_allocate(struct submission *submission, struct allocation *allocation)
{
    struct region region = allocation_region(allocation);
    if (turn_is_ignored(submission->turn))
        return;
    allocation->begins = submission->point.own;
    submission->party.use = use_observed(ACCESS_ALLOCATE);
    collect(submission, allocation, &region);
}

void submission_free(struct submission *submission, struct allocation *allocation)
{
    struct region region = allocation_region(allocation);
    submission->party.use = use_observed(ACCESS_FREE);
    collect(submission, allocation, &region);
    if (turn_is_ignored(submission->turn))
        return;
    if (submission->stream)
        check_begun(submission, allocation, region.address);
    search_before_free(submission, allocation);
}
