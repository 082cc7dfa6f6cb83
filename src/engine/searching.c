#include "src/engine/searching.h"

#include "src/checks/judge.h"
#include "src/model/memory/blocks.h"
#include "src/model/order/horizon.h"

enum { SLICES_COMPARED = 8 };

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

void search_keeper(struct submission *submission, struct allocation *keeper,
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

void search_predecessors(struct submission *submission, struct allocation *block,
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
        search_keeper(submission, allocation_of(range), region);
}

/* cuMemMap can put the same memory at several addresses. */
static void search_aliases(struct submission *submission, struct allocation *mapping,
                           const struct region *region)
{
    for (struct allocation *alias = mapping->next_alias; alias != mapping;
         alias = alias->next_alias) {
        struct region shifted = *region;
        shifted.address += alias->range.start - mapping->range.start;
        search_keeper(submission, alias, &shifted);
    }
}

void check_begun(struct submission *submission, const struct allocation *owner, uintptr_t address)
{
    const struct order *order = &submission->turn->model->order;
    if (UNLIKELY(owner->begins &&
                 !point_follows(&order->known, submission->point, owner->begins)) &&
        !was_overtaken_by(submission, owner->made.serial))
        judge_early_use(&submission->turn->outbox, &submission->party, owner, address,
                        order_doubts(order, owner->begins, submission->point));
}

void check_freed(struct submission *submission, const struct allocation *owner, uintptr_t address)
{
    /* A recording cannot tell which of a graph's nodes came before one of its frees. */
    bool by_this_graph = owner->freed.serial == submission->party.serial;
    bool reported =
        submission->freed_checked && (!owner->parent || submission->party.actor.node_api);
    if (!reported && (!submission->party.recorded || by_this_graph) &&
        !was_overtaken_by(submission, owner->freed.serial))
        judge_late_use(&submission->turn->outbox, &submission->party, owner, address, LATE_USE);
}

void search_everywhere(struct submission *submission, struct allocation *keeper,
                       const struct region *region)
{
    if (keeper->predecessor_count)
        search_predecessors(submission, keeper, region);
    if (UNLIKELY(may_conflict(submission, keeper))) {
        search_keeper(submission, keeper, region);
        if (keeper->parent)
            search_slices(submission, keeper, region);
    }
    struct allocation *root = allocation_root(keeper);
    if (UNLIKELY(keeper->parent && may_conflict(submission, root)))
        search_keeper(submission, root, region);
    if (UNLIKELY(keeper->blocks))
        search_blocks(submission, keeper, region);
    if (UNLIKELY(root->next_alias))
        search_aliases(submission, root, region);
}

void search_before_free(struct submission *submission, struct allocation *allocation)
{
    struct region region = allocation_region(allocation);
    if (may_conflict(submission, allocation))
        search_keeper(submission, allocation, &region);
    if (allocation->parent && may_conflict(submission, allocation->parent))
        search_keeper(submission, allocation->parent, &region);
    if (allocation->blocks)
        search_blocks(submission, allocation, &region);
}
