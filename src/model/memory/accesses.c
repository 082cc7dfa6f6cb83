#include "src/model/memory/accesses.h"

#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdlib.h>

/* Up to this many finished accesses stay, so that a loop finds its own again. */
enum { KEPT_ACCESSES = 4096 };

uintptr_t access_meets(const struct access *access, const struct region *region)
{
    return access->strided ? region_meets(access->strided, region)
                           : region_meets_range(region, access->range.start, access->range.end);
}

/* Accesses go to the spare list and never back to malloc, so the cache may keep stale ones. */
static void drop(struct accesses *accesses, struct access *access)
{
    interval_remove(&access->allocation->accesses, &access->range);
    free(access->strided);
    access->strided = NULL;
    access->allocation = NULL;
    list_remove(&accesses->by_age, &access->link);
    list_append(&accesses->spare, &access->link);
}

void accesses_drop_all(struct accesses *accesses, struct allocation *allocation)
{
    while (allocation->accesses)
        drop(accesses, access_of(allocation->accesses));
}

/* Each new access retires up to two finished ones, so their number follows the unfinished work. */
static void retire_some(struct accesses *accesses, const struct knowledge *known)
{
    for (int tries = 0; tries < 2 && accesses->by_age.count >= KEPT_ACCESSES; tries++) {
        struct access *oldest = CONTAINER(accesses->by_age.first, struct access, link);
        if (stamp_is_done(known, oldest->stamp)) {
            drop(accesses, oldest);
        } else if (accesses->by_age.count < limits[LIMIT_ACCESSES] / 2) {
            list_remove(&accesses->by_age, &oldest->link);
            list_append(&accesses->by_age, &oldest->link);
        }
    }
}

static void forget(struct accesses *accesses, const struct knowledge *known, struct access *access,
                   enum limit limit)
{
    if (!stamp_is_done(known, access->stamp)) {
        limit_reach(limit);
        access->allocation->unwatchable |= use_may_write(access->party.use);
    }
    drop(accesses, access);
}

struct access *accesses_find_or_insert(struct accesses *accesses, const struct knowledge *known,
                                       struct allocation *allocation, const struct region *region,
                                       uint64_t key)
{
    struct access *access = access_of(interval_find(allocation->accesses, region->address, key));
    if (access)
        return access;
    if (accesses->by_age.count >= limits[LIMIT_ACCESSES])
        forget(accesses, known, CONTAINER(accesses->by_age.first, struct access, link),
               LIMIT_ACCESSES);
    retire_some(accesses, known);
    access = CONTAINER(list_pop(&accesses->spare), struct access, link);
    if (!access && !(access = model_calloc(1, sizeof *access)))
        return NULL;
    if (!region_is_linear(region) && (access->strided = model_calloc(1, sizeof *region)))
        *access->strided = *region;
    access->range =
        (struct interval){.start = region->address, .end = region_end(region), .key = key};
    access->allocation = allocation;
    interval_insert(&allocation->accesses, &access->range);
    list_append(&accesses->by_age, &access->link);
    return access;
}

struct access *accesses_next_unordered(struct accesses *accesses, const struct knowledge *known,
                                       struct allocation *allocation, const struct region *region,
                                       struct point point, const struct access *previous)
{
    size_t ordered = 0;
    const struct interval *at = previous ? &previous->range : NULL;
    while ((at = interval_next(allocation->accesses, at, region->address, region_end(region)))) {
        struct access *access = access_of(at);
        if (stamp_is_done(known, access->stamp))
            drop(accesses, access);
        else if (!point_follows(known, point, access->stamp))
            return access;
        else if (++ordered > limits[LIMIT_OVERLAPS])
            forget(accesses, known, access, LIMIT_OVERLAPS); /* or each search would take longer */
    }
    return NULL;
}

void frontier_widen(const struct knowledge *known, struct point *frontier, struct point point)
{
    struct point displaced = {.own = frontier->own};
    if (point_follows(known, point, displaced.own))
        displaced.own = 0;
    frontier->own = point.own;
    const struct clock *past = frontier->past;
    if (displaced.own || (past && past->count && stamp_is_done(known, past->stamps[0])))
        point_join(known, frontier, displaced);
    if (frontier->past && !frontier->past->count) {
        point_release(frontier);
        frontier->own = point.own;
    }
}
