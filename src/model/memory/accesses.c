#include "src/model/memory/accesses.h"

#include "src/model/limits.h"
#include "src/support/common.h"

#include <string.h>

/* Finished accesses stay, so that a loop finds its own again. Beyond the first of these numbers, a
 * new access displaces them from its own allocation, and beyond the second from any. */
enum { FEW_ACCESSES = 64, KEPT_ACCESSES = 4096 };

static struct access *access_of(const struct indexed_region *extent)
{
    return CONTAINER(extent, struct access, extent);
}

/* Reads are kept apart from writes, so that a read need never look at another read. */
static struct region_index *index_for(struct allocation *allocation, struct use use)
{
    return use_may_write(use) ? &allocation->writes : &allocation->reads;
}

static NEVER_INLINE void drop(struct accesses *accesses, struct access *access)
{
    region_index_remove(index_for(access->allocation, access->party.use), &access->extent);
    list_remove(&accesses->by_age, &access->link);
    spares_put(&accesses->spare, &access->link);
}

/* NULL if it has none. */
static struct access *any_access(const struct allocation *allocation)
{
    const struct indexed_region *write = region_index_any(&allocation->writes);
    return access_of(write ? write : region_index_any(&allocation->reads));
}

static inline void drop_indexed(struct accesses *accesses, struct allocation *allocation)
{
    if (LIKELY(region_index_is_empty(&allocation->writes) &&
               region_index_is_empty(&allocation->reads)))
        return;
    for (struct access *access; (access = any_access(allocation));)
        drop(accesses, access);
}

void accesses_drop_all(struct accesses *accesses, struct allocation *allocation)
{
    memset(allocation->held_keys, 0, sizeof allocation->held_keys);
    drop_indexed(accesses, allocation);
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

/* A new entry, whose stamp is 0. NULL if memory runs out. */
static NEVER_INLINE struct access *insert(struct accesses *accesses, const struct knowledge *known,
                                          struct allocation *allocation,
                                          const struct region *region, uint64_t key, struct use use)
{
    /* A library that stages its copies uses ever other bytes of one allocation, and waits for each.
     * Their accesses would make a large index that is seldom in the CPU's caches. */
    if (accesses->by_age.count >= FEW_ACCESSES && frontier_is_done(known, allocation->all_uses))
        drop_indexed(accesses, allocation);
    if (accesses->by_age.count >= limits[LIMIT_ACCESSES])
        forget(accesses, known, CONTAINER(accesses->by_age.first, struct access, link),
               LIMIT_ACCESSES);
    retire_some(accesses, known);
    struct access *access = CONTAINER(spares_take(&accesses->spare), struct access, link);
    if (!access && !(access = model_lasting(sizeof *access)))
        return NULL;
    if (!region_index_add(index_for(allocation, use), &access->extent, region, key)) {
        spares_put(&accesses->spare, &access->link);
        return NULL;
    }
    access->allocation = allocation;
    access->stamp = 0;
    list_append(&accesses->by_age, &access->link);
    return access;
}

/* All that tells apart the accesses that start at one byte. */
static inline uint64_t key_of(const struct region *region, const struct party *party,
                              struct use use, uint32_t lane)
{
    enum { FLAG_BITS = 3 };
    uint32_t flags = (uint32_t)party->staged << 2 | (uint32_t)party->quiet << 1 | party->recorded;
    uint64_t key = map_key(region->width, (lane << FLAG_BITS | flags) << USE_BITS | use_bits(use));
    if (region_is_linear(region))
        return key;
    return map_key(map_key(map_key(key, region->rows), region->row_pitch),
                   map_key(region->slices, region->slice_pitch));
}

/* The entry for such an access on `lane`, which is inserted if there is none. */
static inline ALWAYS_INLINE struct access *
entry_for(struct accesses *accesses, const struct knowledge *known, struct allocation *allocation,
          const struct region *region, const struct party *party, struct use use, uint32_t lane)
{
    uint64_t key = key_of(region, party, use, lane);
    struct access *access = access_of(region_index_find(index_for(allocation, use), region, key));
    return LIKELY(access) ? access : insert(accesses, known, allocation, region, key, use);
}

void accesses_add(struct accesses *accesses, const struct knowledge *known,
                  struct allocation *allocation, const struct region *region,
                  const struct party *party, struct use use, struct point point)
{
    struct access *access =
        entry_for(accesses, known, allocation, region, party, use, stamp_lane(point.own));
    if (UNLIKELY(!access))
        return;
    access->stamp = point.own;
    access->party = *party;
    access->party.use = use;
    frontier_add(known, &allocation->all_uses, point);
    if (use_may_write(use))
        frontier_add(known, &allocation->all_writes, point);
}

/* Adds an access that may be older than the entry for its like. */
static void add_late(struct accesses *accesses, const struct knowledge *known,
                     struct allocation *allocation, struct region region, const struct party *party,
                     stamp at)
{
    struct access *access =
        entry_for(accesses, known, allocation, &region, party, party->use, stamp_lane(at));
    if (access && access->stamp < at) {
        access->stamp = at;
        access->party = *party;
    }
}

static void index_held(struct accesses *accesses, const struct knowledge *known,
                       struct allocation *allocation)
{
    for (size_t i = 0; i < HELD_ACCESSES && allocation->held_keys[i]; i++) {
        const struct held_access *held = &((struct block *)allocation)->held[i];
        add_late(accesses, known, allocation,
                 region_linear(allocation->base, allocation->held_keys[i] >> USE_BITS),
                 &held->party, held->stamp);
        allocation->held_keys[i] = 0;
    }
}

void accesses_hand_up(struct accesses *accesses, const struct knowledge *known,
                      struct allocation *block)
{
    struct allocation *parent = block->parent;
    index_held(accesses, known, block);
    for (struct access *access; (access = any_access(block));) {
        struct region region = indexed_region_bytes(&access->extent);
        struct party party = access->party;
        struct point at = {.own = access->stamp};
        drop(accesses, access);
        if (stamp_is_done(known, at.own))
            continue;
        add_late(accesses, known, parent, region, &party, at.own);
        if (!point_follows(known, parent->all_uses, at.own))
            frontier_add(known, &parent->all_uses, at);
        if (use_may_write(party.use) && !point_follows(known, parent->all_writes, at.own))
            frontier_add(known, &parent->all_writes, at);
    }
}

/* The writes that may meet the region, and then the reads. */
static struct access *next_candidate(struct unordered_search *search)
{
    const struct allocation *allocation = search->allocation;
    if (!search->among.index)
        search->among =
            (struct region_search){.index = &allocation->writes, .region = search->region};
    struct access *access = access_of(region_search_next(&search->among));
    if (access || search->writes_only || search->among.index == &allocation->reads)
        return access;
    search->among = (struct region_search){.index = &allocation->reads, .region = search->region};
    return access_of(region_search_next(&search->among));
}

const struct access *accesses_next_unordered(struct accesses *accesses,
                                             const struct knowledge *known,
                                             struct unordered_search *search)
{
    index_held(accesses, known, search->allocation);
    for (struct access *access; (access = next_candidate(search));) {
        if (stamp_is_done(known, access->stamp))
            drop(accesses, access);
        else if (!point_follows(known, search->point, access->stamp) &&
                 (search->address = indexed_region_meets(&access->extent, search->region)))
            return access;
        else if (++search->passed > limits[LIMIT_OVERLAPS])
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
