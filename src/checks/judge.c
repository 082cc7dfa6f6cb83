#include "src/checks/judge.h"

#include "src/checks/host_buffer.h"
#include "src/checks/race.h"
#include "src/checks/undecided.h"
#include "src/model/memory/past_owners.h"

/* Returns whether the conflict gets a finding of its own. An undecided one is counted. */
static bool deserves_finding(const struct conflict *conflict, struct certainty *certainty)
{
    enum verdict verdict = conflict_verdict(conflict, certainty);
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    if (verdict != VERDICT_UNDECIDED)
        return verdict != VERDICT_NOTHING;
    if (earlier->use.basis || later->use.basis)
        return false; /* too weak even to record the pair for */
    if (use_is_lifetime(later->use))
        undecided_add(KIND_USE_AFTER_FREE, &earlier->actor, &later->actor);
    else
        undecided_add(use_is_lifetime(earlier->use) || conflict->recycled ? KIND_USE_AFTER_FREE
                                                                          : KIND_RACE,
                      &later->actor, &earlier->actor);
    return false;
}

void judge_conflict(struct outbox *outbox, const struct conflict *conflict)
{
    struct use earlier = conflict->earlier.use, later = conflict->later.use;
    struct certainty certainty;
    if (!deserves_finding(conflict, &certainty))
        return;
    if (conflict->recycled)
        use_after_free_draft_reuse(outbox, conflict, certainty);
    else if (!use_is_lifetime(earlier) && !use_is_lifetime(later))
        race_draft(outbox, conflict, certainty);
    else if (later.mode == ACCESS_FREE && earlier.mode != ACCESS_ALLOCATE && conflict->allocation &&
             allocation_is_on_host(conflict->allocation))
        host_buffer_draft_release(outbox, conflict, certainty);
    else
        use_after_free_draft(outbox, conflict, certainty);
}

static struct conflict conflict_with(const struct milestone *milestone, enum access_mode mode,
                                     const struct party *party, const struct allocation *allocation,
                                     uintptr_t address)
{
    return (struct conflict){.earlier = {.actor = milestone_actor(milestone),
                                         .serial = milestone->serial,
                                         .use = use_observed(mode)},
                             .later = *party,
                             .address = address,
                             .allocation = allocation};
}

void judge_early_use(struct outbox *outbox, const struct party *party,
                     const struct allocation *allocation, uintptr_t address, doubt_set doubts)
{
    struct conflict conflict =
        conflict_with(&allocation->made, ACCESS_ALLOCATE, party, allocation, address);
    conflict.doubts = doubts;
    judge_conflict(outbox, &conflict);
}

void judge_late_use(struct outbox *outbox, const struct party *party,
                    const struct allocation *allocation, uintptr_t address, enum late_use how)
{
    struct conflict conflict =
        conflict_with(&allocation->freed, ACCESS_FREE, party, allocation, address);
    struct certainty certainty;
    /* No wait can move work in front of a call that was made before it. */
    conflict.later.doubts &= ~(doubt_set)DOUBT_UNSEEN_WAIT;
    conflict.doubts = how == LATE_USE_REPLACED ? DOUBT_NEW_OWNER : 0;
    if (!conflict.doubts && allocation->parent && !allocation->parent->is_freed &&
        pool_caches(allocation->pool))
        conflict.doubts = DOUBT_CACHED;
    if (deserves_finding(&conflict, &certainty))
        use_after_free_draft_late(outbox, &conflict, certainty, how);
}

struct conflict conflict_between(const struct footprint *earlier, const struct extent *of_earlier,
                                 const struct footprint *later, const struct extent *of_later,
                                 uintptr_t address)
{
    struct conflict conflict = {
        .earlier = earlier->parties[of_earlier->member],
        .later = later->parties[of_later->member],
        .address = address,
        .allocation = of_later->allocation ? of_later->allocation : of_earlier->allocation,
    };
    conflict.earlier.use = use_at(of_earlier->use, of_earlier->range.start, address);
    conflict.later.use = use_at(of_later->use, of_later->range.start, address);
    return conflict;
}

void conflict_find_owners(struct conflict *conflict, struct memory *memory)
{
    if (!memory->block_count)
        return;
    const struct allocation *old =
        past_owners_find(memory, conflict->address, conflict->earlier.serial);
    const struct allocation *now =
        past_owners_find(memory, conflict->address, conflict->later.serial);
    if (now)
        conflict->allocation = now;
    if (old && now && old != now && !use_is_lifetime(conflict->later.use))
        conflict->recycled = old;
}

struct members {
    struct outbox *outbox;
    const struct footprint *footprint;
    const struct topology *topology;
    bool recorded, share_flag;
};

static void judge_member_pair(void *context, const struct extent *later,
                              const struct extent *earlier, uintptr_t address)
{
    const struct members *members = context;
    const struct footprint *footprint = members->footprint;
    const struct party *one = &footprint->parties[earlier->member];
    const struct party *other = &footprint->parties[later->member];
    if ((one->recorded || other->recorded) != members->recorded)
        return;
    /* The launch itself stands for nodes that cannot be told apart. */
    if (members->topology &&
        (!one->actor.node_api || !other->actor.node_api ||
         !topology_unordered(members->topology, earlier->member, later->member)))
        return;
    struct conflict conflict = conflict_between(footprint, earlier, footprint, later, address);
    conflict.doubts = members->share_flag ? DOUBT_DEVICE_FLAG : 0;
    judge_conflict(members->outbox, &conflict);
}

void judge_members(struct outbox *outbox, struct footprint *footprint,
                   const struct topology *topology, bool recorded)
{
    struct members members = {outbox, footprint, topology, recorded,
                              footprints_share_flag(footprint, footprint)};
    footprint_pairs(footprint, footprint, judge_member_pair, &members);
}
