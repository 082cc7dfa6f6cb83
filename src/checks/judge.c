#include "src/checks/judge.h"

#include "src/checks/host_buffer.h"
#include "src/checks/race.h"
#include "src/checks/undecided.h"
#include "src/checks/use_after_free.h"

static bool is_lifetime(enum role role)
{
    return role == ROLE_ALLOCATE || role == ROLE_FREE;
}

static bool is_atomic(enum role role)
{
    return role == ROLE_ATOMIC || role == ROLE_ATOMIC_READ;
}

static bool is_kernel(const struct party *party)
{
    return role_is_inferred(party->role) || party->actor.kernel;
}

/* NVIDIA's libraries order their own kernels by means that cannot be seen from outside. */
static bool is_library_business(const struct conflict *conflict)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    bool own_memory = conflict->allocation && conflict->allocation->vendor;
    bool own_stream = earlier->actor.stream.vendor || later->actor.stream.vendor;
    if (own_memory && conflict_is_inferred(conflict))
        return true;
    if (!earlier->vendor || !later->vendor)
        return false;
    /* A library's own variables are found, not allocated; cuFFT uploads its tables to them. */
    bool is_variable = conflict->allocation && conflict->allocation->discovered;
    return earlier->role == ROLE_STAGED_WRITE ||
           ((is_kernel(earlier) || is_kernel(later)) && (own_stream || own_memory || is_variable));
}

void conflict_judge(struct outbox *outbox, struct conflict *conflict)
{
    enum role earlier = conflict->earlier.role, later = conflict->later.role;
    if (earlier == ROLE_QUIET_WRITE || later == ROLE_QUIET_WRITE ||
        (!role_may_write(earlier) && !role_may_write(later)) ||
        (is_atomic(earlier) && is_atomic(later)) || is_library_business(conflict))
        return;
    if (conflict->earlier.behind_wait || conflict->later.behind_wait)
        conflict->doubt = DOUBT_UNSEEN_WAIT;
    if (!is_lifetime(earlier) && !is_lifetime(later))
        race_check(outbox, conflict);
    else if (earlier == ROLE_LOOSE_WORD)
        undecided_add(KIND_USE_AFTER_FREE, &conflict->earlier.actor, &conflict->later.actor);
    else if (later == ROLE_LOOSE_WORD)
        undecided_add(KIND_USE_AFTER_FREE, &conflict->later.actor, &conflict->earlier.actor);
    else if (later == ROLE_FREE && earlier != ROLE_ALLOCATE && conflict->allocation &&
             allocation_is_on_host(conflict->allocation))
        host_buffer_released(outbox, conflict);
    else
        use_after_free_check(outbox, conflict);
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
    conflict.earlier.role = of_earlier->role;
    conflict.later.role = of_later->role;
    return conflict;
}

struct flag_search {
    const struct footprint *a, *b;
    bool found;
};

static bool sets_flag(const struct footprint *footprint, const struct extent *extent)
{
    return extent->role == ROLE_ATOMIC ||
           (!is_lifetime(extent->role) && !footprint->parties[extent->member].recorded &&
            !role_is_inferred(extent->role));
}

static void find_flag(void *context, const struct extent *a, const struct extent *b,
                      uintptr_t address)
{
    (void)address;
    struct flag_search *search = context;
    search->found |= (a->role == ROLE_ATOMIC_READ && sets_flag(search->b, b)) ||
                     (b->role == ROLE_ATOMIC_READ && sets_flag(search->a, a));
}

bool conflict_shares_flag(struct footprint *a, struct footprint *b)
{
    struct flag_search search = {a, b, false};
    if (a->has_atomic_reads || b->has_atomic_reads)
        footprint_pairs(a, b, find_flag, &search);
    return search.found;
}

struct members {
    struct outbox *outbox;
    const struct footprint *footprint;
    const struct topology *topology;
    bool recorded, share_flag;
};

static void judge_members(void *context, const struct extent *later, const struct extent *earlier,
                          uintptr_t address)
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
    conflict.doubt = members->share_flag ? DOUBT_DEVICE_FLAG : DOUBT_NONE;
    conflict_judge(members->outbox, &conflict);
}

void conflict_judge_members(struct outbox *outbox, struct footprint *footprint,
                            const struct topology *topology, bool recorded)
{
    struct members members = {outbox, footprint, topology, recorded,
                              conflict_shares_flag(footprint, footprint)};
    footprint_pairs(footprint, footprint, judge_members, &members);
}
