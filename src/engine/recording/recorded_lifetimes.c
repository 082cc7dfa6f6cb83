#include "src/engine/recording/recorded_lifetimes.h"

#include "src/checks/judge.h"

static bool was_freed_before(const struct episode *episode, const struct allocation *owner)
{
    return owner->is_freed && owner->freed.serial < episode->submitted;
}

/* Whether the launch came after the end of the owner's life, or may have run before its start. An
 * owner that was made later is none of its business. */
static bool is_untimely(const struct episode *episode, const struct allocation *owner)
{
    return owner->made.serial < episode->submitted &&
           (was_freed_before(episode, owner) || episode_horizon(episode, owner->begins));
}

/* `owner` had those bytes. */
static void check_lifetime(struct turn *turn, const struct episode *episode,
                           const struct extent *extent, const struct allocation *owner,
                           const struct interval *bytes, enum late_use how)
{
    uintptr_t address = extent_meets_range(extent, bytes->start, bytes->end);
    if (!address || !is_untimely(episode, owner))
        return;
    struct party party = episode->footprint.parties[extent->member];
    party.use = extent->use;
    if (was_freed_before(episode, owner))
        judge_late_use(&turn->outbox, &party, owner, address, how);
    else
        judge_early_use(&turn->outbox, &party, owner, address,
                        horizon_doubts(episode_horizon(episode, owner->begins), owner->begins));
}

/* Memory that the driver took back may hold something by now that no call has shown us. */
static void check_lifetimes(struct turn *turn, const struct episode *episode,
                            const struct extent *extent)
{
    uintptr_t start = extent->range.start, end = extent->range.end;
    FOR_EACH_OVERLAP(range, turn->model->memory.index, start, end)
    {
        const struct allocation *allocation = allocation_of(range);
        bool certain = allocation->allocator == ALLOCATOR_POOL || allocation->unmapped;
        check_lifetime(turn, episode, extent, allocation, range,
                       certain ? LATE_USE : LATE_USE_IF_UNMAPPED);
        if (!allocation->blocks || pool_caches(allocation->pool))
            continue;
        FOR_EACH_OVERLAP(block, *allocation->blocks, start, end)
        check_lifetime(turn, episode, extent, allocation_of(block), block, LATE_USE);
    }
}

/* An allocation that an argument pointed to may have left the index since; or, if it is a freed
 * block, have lost the bytes from that address on to new ones. */
static void check_forgotten(struct turn *turn, const struct episode *episode,
                            const struct footprint *inferred)
{
    const struct footprint *footprint = &episode->footprint;
    for (size_t i = 0; i < inferred->count; i++) {
        const struct allocation *allocation = inferred->extents[i].allocation;
        uintptr_t pointer = inferred->extents[i].range.start;
        if (use_is_observed(inferred->extents[i].use) ||
            (allocation->indexed && pointer >= allocation->range.start) ||
            (allocation->parent && pool_caches(allocation->pool)))
            continue;
        struct interval bytes = allocation->range;
        bytes.start = pointer < bytes.start ? pointer : bytes.start;
        for (size_t k = 0; k < footprint->count; k++)
            if (footprint->parties[footprint->extents[k].member].recorded)
                check_lifetime(turn, episode, &footprint->extents[k], allocation, &bytes, LATE_USE);
    }
}

/* Bytes from `address` on in which check_lifetimes would find nothing; perhaps none. */
static struct address_range timely_bytes(struct memory *memory, const struct episode *episode,
                                         uintptr_t address)
{
    const struct allocation *holder = memory_find(memory, address), *owner = holder;
    if (holder && holder->blocks && !pool_caches(holder->pool))
        owner = memory_block(holder, address);
    if (!owner || is_untimely(episode, holder) || is_untimely(episode, owner))
        return (struct address_range){0};
    return (struct address_range){
        address, owner->range.end < holder->range.end ? owner->range.end : holder->range.end};
}

static bool holds(struct address_range outer, struct address_range inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

/* A kernel that scatters has millions of extents in one buffer, which is looked up once. */
void recorded_lifetimes_check(struct turn *turn, const struct episode *episode,
                              const struct footprint *inferred)
{
    const struct footprint *footprint = &episode->footprint;
    struct address_range timely = {0};
    for (size_t i = 0; i < footprint->count; i++) {
        const struct extent *extent = &footprint->extents[i];
        if (holds(timely, extent->range) || !footprint->parties[extent->member].recorded)
            continue;
        timely = timely_bytes(&turn->model->memory, episode, extent->range.start);
        if (!holds(timely, extent->range))
            check_lifetimes(turn, episode, extent);
    }
    check_forgotten(turn, episode, inferred);
}
