/* The half of submission.h that checks each access against the unfinished ones, and keeps it. */
#include "src/checks/judge.h"
#include "src/engine/submission.h"
#include "src/engine/watching.h"
#include "src/model/order/unconfirmed.h"
#include "src/output/counters.h"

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

/* Checks `region` against the unfinished accesses that `holder` keeps. */
static void search(struct submission *submission, struct allocation *holder,
                   const struct region *region)
{
    struct model *model = submission->turn->model;
    struct unordered_search unordered = {.allocation = holder,
                                         .region = region,
                                         .point = submission->point,
                                         .writes_only = !use_may_write(submission->party.use)};
    for (const struct access *access;
         (access = accesses_next_unordered(&model->accesses, &model->order.known, &unordered));) {
        if (access->party.recorded)
            continue;
        struct conflict conflict = {
            .earlier = access->party,
            .later = submission->party,
            .address = unordered.address,
            .allocation = memory_owner(holder, unordered.address),
            .doubts = order_doubts(&model->order, access->stamp, submission->point) |
                      (was_overtaken_by(submission, access->party.serial) ? DOUBT_FLAG : 0U),
            .empty_event = submission_empty_event(submission, access->party.serial),
        };
        judge_conflict(&submission->turn->outbox, &conflict);
    }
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
    bool reported = submission->freed_checked && !owner->parent;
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
    FOR_EACH_OVERLAP(range, parent->blocks, region->address, end)
    {
        struct allocation *block = allocation_of(range);
        block->touched = true;
        if (range->start > region->address || range->end < end)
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
        if (!frontier_precedes(known, writes ? allocation->all_uses : allocation->all_writes,
                               submission->point))
            search(submission, allocation, region);
        if (UNLIKELY(allocation->next_alias))
            search_aliases(submission, allocation, region);
    }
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

void submission_touch_region(struct submission *submission, const struct region *region,
                             struct use use)
{
    struct memory *memory = &submission->turn->model->memory;
    if (!region->width)
        return;
    struct allocation *first = memory_holder(memory, region->address);
    uintptr_t end = region_end(region);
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
 * and accesses are all on this lane. */
static inline bool is_private(const struct allocation *allocation, uint32_t lane)
{
    return allocation->kind == MEMORY_DEVICE && !allocation->is_freed && !allocation->blocks &&
           !allocation->next_alias && !allocation->all_uses.past &&
           stamp_lane(allocation->all_uses.own) == lane &&
           (!allocation->begins || stamp_lane(allocation->begins) == lane);
}

/* Returns whether the host may poll what it points to. */
static __attribute__((noinline)) bool touch_argument(struct submission *submission,
                                                     const struct argument *argument)
{
    struct region byte = region_linear(argument->address, 1);
    touch(submission, argument->allocation, &byte, argument->use);
    if (argument->allocation->kind == MEMORY_PAGEABLE && use_may_write(argument->use)) {
        note_pageable_write(submission, argument->allocation);
        return true;
    }
    bool writes_pinned = argument->allocation->kind == MEMORY_PINNED &&
                         !argument->allocation->is_freed && use_may_write(argument->use);
    if (writes_pinned)
        note_kernel_write(submission, argument);
    return writes_pinned;
}

bool submission_touch_arguments(struct submission *submission, const struct argument *arguments,
                                size_t count)
{
    struct model *model = submission->turn->model;
    const struct point point = submission->point;
    bool plain = !submission->collects && !turn_is_ignored(submission->turn), signals = false;
    for (const struct argument *each = arguments; each < arguments + count; each++) {
        if (LIKELY(plain && is_private(each->allocation, stamp_lane(point.own))))
            accesses_add(&model->accesses, &model->order.known, each->allocation,
                         region_linear(each->address, 1), &submission->party, each->use, point);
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
    struct allocation *holder = allocation->parent ? allocation->parent : allocation;
    submission->party.use = use_observed(ACCESS_FREE);
    collect(submission, allocation, &region);
    if (turn_is_ignored(submission->turn))
        return;
    if (submission->stream)
        check_begun(submission, allocation, region.address);
    if (!frontier_precedes(&submission->turn->model->order.known, holder->all_uses,
                           submission->point))
        search(submission, holder, &region);
}
