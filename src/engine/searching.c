#include "src/engine/searching.h"

#include "src/checks/judge.h"
#include "src/model/memory/blocks.h"
#include "src/model/order/horizon.h"

enum { SLICES_COMPARED = 8 };

const struct call_site *submission_empty_event(const struct submission *submission,
                                               uint64_t earlier)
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
                                     const struct region *region, const struct access *access,
                                     uintptr_t address, const struct allocation *allocation)
{
    struct conflict conflict = {
        .earlier = access->party,
        .later = submission->party,
        .address = address,
        .allocation = allocation,
        .doubts = order_doubts(&submission->turn->model->order, access->stamp, submission->point) |
                  (was_overtaken_by(submission, access->party.serial) ? DOUBT_FLAG : 0U),
        .empty_event = submission_empty_event(submission, access->party.serial),
    };
    conflict.earlier.use = use_at(access->party.use, access->extent.range.start, address);
    conflict.later.use = use_at(submission->party.use, region->address, address);
    return conflict;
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
        struct conflict conflict = conflict_with(submission, region, access, unordered.address,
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
        struct conflict conflict =
            conflict_with(submission, region, access, unordered.address, block);
        conflict.may_miss = true;
        judge_conflict(&submission->turn->outbox, &conflict);
    }
}

/* One finding is enough for the old block, however many new ones share it. But no warning may stand
 * in for an error. Returns whether this was the error. */
static bool judge_reuse(struct outbox *outbox, struct conflict *conflict, struct allocation *old)
{
    struct certainty certainty;
    conflict->recycled = old;
    enum verdict verdict = conflict_verdict(conflict, &certainty);
    if (verdict == VERDICT_ERROR || !old->reuse_reported)
        judge_conflict(outbox, conflict);
    old->reuse_reported |=
        verdict == VERDICT_WARNING && !conflict->earlier.use.basis && !conflict->later.use.basis;
    return verdict == VERDICT_ERROR;
}

/* A block's first use must follow every use of the blocks that were there before it. Its later uses
 * are compared only where both sides' bytes are known. */
static NEVER_INLINE void check_reuse(struct submission *submission, struct allocation *block,
                                     struct allocation *old, const struct region *region)
{
    struct turn *turn = submission->turn;
    bool is_first = !block->last_lane, has_extent = use_has_extent(submission->party.use);
    if (!is_first && !has_extent)
        return;
    struct region whole = region_linear(old->base, old->size);
    struct unordered_search unordered = {
        .allocation = old, .region = is_first ? &whole : region, .point = submission->point};
    for (const struct access *access; (access = next_unordered(submission, &unordered));) {
        bool has_extents = has_extent && use_has_extent(access->party.use);
        uintptr_t address = has_extents ? indexed_region_meets(&access->extent, region)
                            : is_first  ? region->address
                                        : 0;
        if (!address)
            continue;
        struct conflict conflict = conflict_with(submission, region, access, address, block);
        if (judge_reuse(&turn->outbox, &conflict, old)) {
            accesses_drop_all(&turn->model->accesses, old);
            return;
        }
    }
}

void search_predecessors(struct submission *submission, struct allocation *block,
                         const struct region *region)
{
    struct model *model = submission->turn->model;
    const struct knowledge *known = &model->order.known;
    struct use use = submission->party.use;
    /* A use of known bytes says nothing of the rest, which another stream may fill. */
    bool is_whole = use_is_plausible(use) && !use_has_extent(use) && !submission->party.recorded;
    for (size_t i = block->predecessor_count; i-- > 0;) {
        struct allocation *old = block->predecessors[i];
        if (is_whole ? LIKELY(frontier_precedes(known, old->all_uses, submission->point))
                     : frontier_is_done(known, old->all_uses))
            blocks_release_predecessor(&model->memory, block, i);
        /* A use that comes too early for the block itself has its finding already. */
        else if (!submission->party.recorded &&
                 !frontier_precedes(known, old->all_uses, submission->point) &&
                 point_follows(known, submission->point, block->begins))
            check_reuse(submission, block, old, region);
    }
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
