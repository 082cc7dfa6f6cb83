/* The half of submission.h that checks each access against the unfinished ones, and keeps it. */
#include "src/checks/judge.h"
#include "src/engine/guards/guarding.h"
#include "src/engine/submission.h"
#include "src/engine/watching.h"
#include "src/model/memory/blocks.h"
#include "src/model/order/unconfirmed.h"
#include "src/output/counters.h"

enum { SLICES_COMPARED = 8 };

static void collect(struct submission *submission, struct allocation *allocation,
                    const struct region *region)
{
    if (UNLIKELY(submission->collects))
        footprint_add(&submission->footprint, submission->member, submission->party.use, region,
                      ALL_BYTES, allocation);
}

const struct site *submission_empty_event(const struct submission *submission, uint64_t earlier)
{
    const struct model *model = submission->turn->model;
    if (submission->stream && !stamp_is_done(&model->order.known, submission->stream->empty_wait))
        return &submission->stream->empty_wait_site;
    if (model->empty_query_serial > earlier &&
        model->empty_query_site.thread == submission->party.actor.site.thread)
        return &model->empty_query_site;
    return NULL;
}

/* Whether the call with that serial took its turn while this one was in the driver, and may have
 * been made because this one's work had signalled. See turn_submitted_at. */
static bool was_overtaken_by(const struct submission *submission, uint64_t serial)
{
    return serial > turn_submitted_at(submission->turn) && serial < submission->party.serial;
}

static struct conflict conflict_with(const struct submission *submission,
                                     const struct access *access, uintptr_t address,
                                     const struct allocation *allocation)
{
    return (struct conflict){
        .earlier = access->party,
        .later = submission->party,
        .address = address,
        .allocation = allocation,
        .doubts = order_doubts(&submission->turn->model->order, access->stamp, submission->point) |
                  (was_overtaken_by(submission, access->party.serial) ? DOUBT_FLAG : 0U),
        .empty_event = submission_empty_event(submission, access->party.serial),
    };
}

static struct unordered_search search_of(const struct submission *submission,
                                         struct allocation *keeper, const struct region *region)
{
    return (struct unordered_search){.allocation = keeper,
                                     .region = region,
                                     .point = submission->point,
                                     .writes_only = !use_may_write(submission->party.use)};
}

/* The accesses of a recorded launch are passed over: they are judged when its recording arrives. */
static const struct access *next_unordered(const struct submission *submission,
                                           struct unordered_search *unordered)
{
    struct model *model = submission->turn->model;
    const struct access *access;
    do
        access = accesses_next_unordered(&model->accesses, &model->order.known, unordered);
    while (access && access->party.recorded);
    return access;
}

/* Checks `region` against the unfinished accesses that `keeper` keeps. */
static void search(struct submission *submission, struct allocation *keeper,
                   const struct region *region)
{
    struct unordered_search unordered = search_of(submission, keeper, region);
    for (const struct access *access; (access = next_unordered(submission, &unordered));) {
        struct conflict conflict = conflict_with(submission, access, unordered.address,
                                                 memory_owner(keeper, unordered.address));
        judge_conflict(&submission->turn->outbox, &conflict);
    }
}

static bool may_conflict(const struct submission *submission, const struct allocation *keeper)
{
    return !frontier_precedes(&submission->turn->model->order.known,
                              use_may_write(submission->party.use) ? keeper->all_uses
                                                                   : keeper->all_writes,
                              submission->point);
}

/* A pointer into a block may reach all of it, so a slice meets its base. Disjoint slices are as
 * common, so such pairs are undecided, and a few stand for all. */
static void search_slices(struct submission *submission, struct allocation *block,
                          const struct region *region)
{
    struct region whole = allocation_region(block);
    struct unordered_search unordered = search_of(submission, block, &whole);
    const struct access *access;
    for (int i = 0; i < SLICES_COMPARED && (access = next_unordered(submission, &unordered)); i++) {
        if (indexed_region_meets(&access->extent, region) ||
            (use_has_extent(access->party.use) && use_has_extent(submission->party.use)))
            continue;
        struct conflict conflict = conflict_with(submission, access, unordered.address, block);
        conflict.may_miss = true;
        judge_conflict(&submission->turn->outbox, &conflict);
    }
}

/* A block's first use must follow every use of the blocks that were there before it. */
static void check_reuse(struct submission *submission, struct allocation *block,
                        struct allocation *old, const struct region *region)
{
    struct turn *turn = submission->turn;
    struct region whole = region_linear(old->base, old->size);
    struct unordered_search unordered = {
        .allocation = old, .region = &whole, .point = submission->point};
    size_t drafted = turn->outbox.count;
    for (const struct access *access;
         turn->outbox.count == drafted && (access = next_unordered(submission, &unordered));) {
        if (use_has_extent(access->party.use) && use_has_extent(submission->party.use) &&
            !indexed_region_meets(&access->extent, region))
            continue;
        struct conflict conflict = conflict_with(submission, access, region->address, block);
        conflict.recycled = old;
        judge_conflict(&turn->outbox, &conflict);
    }
    /* One finding is enough for the old block, however many new ones share it. */
    if (turn->outbox.count > drafted)
        accesses_drop_all(&turn->model->accesses, old);
}

static void check_predecessors(struct submission *submission, struct allocation *block,
                               const struct region *region)
{
    struct model *model = submission->turn->model;
    const struct knowledge *known = &model->order.known;
    /* A use that comes too early for the block itself has its finding already. */
    for (size_t i = 0; i < block->predecessor_count; i++)
        if (!frontier_precedes(known, block->predecessors[i]->all_uses, submission->point) &&
            point_follows(known, submission->point, block->begins))
            check_reuse(submission, block, block->predecessors[i], region);
    if (use_is_plausible(submission->party.use))
        blocks_release_predecessors(&model->memory, block);
}

/* Checks an access that reaches beyond single blocks against each block that it meets. */
static void search_blocks(struct submission *submission, const struct allocation *parent,
                          const struct region *region)
{
    FOR_EACH_OVERLAP(range, *parent->blocks, region->address, region_end(region))
    if (may_conflict(submission, allocation_of(range)))
        search(submission, allocation_of(range), region);
}

/* cuMemMap can put the same memory at several addresses. */
static void search_aliases(struct submission *submission, struct allocation *mapping,
                           const struct region *region)
{
    for (struct allocation *alias = mapping->next_alias; alias != mapping;
         alias = alias->next_alias) {
        struct region shifted = *region;
        shifted.address += alias->range.start - mapping->range.start;
        search(submission, alias, &shifted);
    }
}

/* A stream-ordered allocation exists only from its place in its stream on. */
static void check_begun(struct submission *submission, const struct allocation *owner,
                        uintptr_t address)
{
    const struct order *order = &submission->turn->model->order;
    if (UNLIKELY(owner->begins &&
                 !point_follows(&order->known, submission->point, owner->begins)) &&
        !was_overtaken_by(submission, owner->made.serial))
        judge_early_use(&submission->turn->outbox, &submission->party, owner, address,
                        order_doubts(order, owner->begins, submission->point));
}

static void check_freed(struct submission *submission, const struct allocation *owner,
                        uintptr_t address)
{
    /* A recording cannot tell which of a graph's nodes came before one of its frees. */
    bool by_this_graph = owner->freed.serial == submission->party.serial;
    bool reported =
        submission->freed_checked && (!owner->parent || submission->party.actor.node_api);
    if (!reported && (!submission->party.recorded || by_this_graph) &&
        !was_overtaken_by(submission, owner->freed.serial))
        judge_late_use(&submission->turn->outbox, &submission->party, owner, address, LATE_USE);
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

static void find_conflicts(struct submission *submission, struct allocation *keeper,
                           const struct region *region)
{
    if (keeper->predecessor_count)
        check_predecessors(submission, keeper, region);
    if (UNLIKELY(may_conflict(submission, keeper))) {
        search(submission, keeper, region);
        if (keeper->parent)
            search_slices(submission, keeper, region);
    }
    struct allocation *root = allocation_root(keeper);
    if (UNLIKELY(keeper->parent && may_conflict(submission, root)))
        search(submission, root, region);
    if (UNLIKELY(keeper->blocks))
        search_blocks(submission, keeper, region);
    if (UNLIKELY(root->next_alias))
        search_aliases(submission, root, region);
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
            search(submission, allocation, region);
        submission->party.quiet = true;
    }
    if (UNLIKELY(submission->party.quiet)) {
        if (!writes || !allocation_is_on_host(allocation))
            return;
    } else if (LIKELY(!submission->party.recorded)) {
        check_begun(submission, allocation, region->address);
        find_conflicts(submission, allocation, region);
    } else {
        blocks_release_predecessors(&model->memory, allocation);
    }
    if (use_is_plausible(use))
        allocation->last_lane = (uint16_t)stamp_lane(submission->point.own);
    if (submission->finished)
        return;
    accesses_add(&model->accesses, known, allocation, *region, &submission->party,
                 submission->party.use, submission->point);
    submission->stream->lane->last_access = submission->point.own;
}

static void touch(struct submission *submission, struct allocation *allocation,
                  const struct region *region, struct use use)
{
    bool quiet = submission->party.quiet;
    touch_allocation(submission, allocation, region, use);
    submission->party.quiet = quiet;
}

/* A caching pool's free proves nothing, so what is done to such a block later counts as done to its
 * parent. */
static struct allocation *past_cached_block(struct allocation *keeper)
{
    if (!keeper->is_freed || !keeper->parent || !pool_caches(keeper->pool))
        return keeper;
    keeper->used_after_free = true;
    return keeper->parent;
}

void submission_touch_region(struct submission *submission, const struct region *region,
                             struct use use)
{
    struct memory *memory = &submission->turn->model->memory;
    if (!region->width)
        return;
    uintptr_t end = region_end(region);
    struct allocation *keeper = memory_keeper(memory, region->address);
    if (keeper && past_cached_block(keeper)->parent && end <= keeper->range.end) {
        touch(submission, keeper, region, use);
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
        frontier_precedes(known, owner->kernel_writes, (struct point){0}))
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

/* The usual case, in which touch() would find nothing to check: live device memory whose allocation
 * and accesses are all on this lane, or are none. */
static inline bool is_private(const struct allocation *allocation, uint32_t lane)
{
    const struct allocation *root = allocation_root(allocation);
    return allocation->kind == MEMORY_DEVICE && !allocation->is_freed && !allocation->blocks &&
           !root->next_alias && (root == allocation || !root->all_uses.own) &&
           !allocation->all_uses.past &&
           (!allocation->all_uses.own || stamp_lane(allocation->all_uses.own) == lane) &&
           (!allocation->begins || stamp_lane(allocation->begins) == lane);
}

static inline void touch_private(struct submission *submission, const struct argument *argument)
{
    struct model *model = submission->turn->model;
    struct allocation *allocation = argument->allocation;
    struct region byte = region_linear(argument->address, 1);
    if (allocation->predecessor_count) {
        submission->party.use = argument->use;
        check_predecessors(submission, allocation, &byte);
    }
    allocation->touched = true;
    if (use_is_plausible(argument->use))
        allocation->last_lane = (uint16_t)stamp_lane(submission->point.own);
    /* An undecided word gives the same verdicts wherever in its block it points. */
    bool as_start =
        argument->address == allocation->base || argument->use.evidence == EVIDENCE_UNDECIDED;
    if (!allocation->parent || !as_start ||
        !accesses_hold(&model->order.known, allocation, &submission->party, argument->use,
                       submission->point))
        accesses_add(&model->accesses, &model->order.known, allocation,
                     region_linear(argument->address, 1), &submission->party, argument->use,
                     submission->point);
}

/* Returns whether the host may poll what it points to. */
static __attribute__((noinline)) bool touch_argument(struct submission *submission,
                                                     const struct argument *argument)
{
    struct region byte = region_linear(argument->address, 1);
    struct allocation *keeper = argument->allocation;
    /* A word that points between a pool's live blocks is stale, unless it is a graph's. */
    if (keeper->is_freed && keeper->parent && !use_is_plausible(argument->use) &&
        !pool_caches(keeper->pool))
        return false;
    if (!submission->party.actor.node_api)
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
        if (LIKELY(plain && is_private(each->allocation, stamp_lane(point.own))))
            touch_private(submission, each);
        else
            signals |= touch_argument(submission, each);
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
    if (may_conflict(submission, allocation))
        search(submission, allocation, &region);
    if (allocation->parent && may_conflict(submission, allocation->parent))
        search(submission, allocation->parent, &region);
    if (allocation->blocks)
        search_blocks(submission, allocation, &region);
}
