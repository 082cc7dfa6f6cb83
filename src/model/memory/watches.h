/* A watch is the host source of an unfinished upload, with its checksum. src/engine/watching.c
 * drives them. The caller holds the engine lock. */
#pragma once

#include "src/model/memory/accesses.h"

#include <stdatomic.h>

enum { WATCH_GATES = 4 };

/* Whether a host function in front of some work, which may use its host memory, may be unfinished.
 */
static inline bool gates_are_closed(const struct knowledge *known, const stamp gates[WATCH_GATES])
{
    for (size_t i = 0; i < WATCH_GATES; i++)
        if (!stamp_is_done(known, gates[i]))
            return true;
    return false;
}

struct watch {
    struct indexed_region extent;
    struct link link; /* among its lane's, in stream order */
    struct region region;
    stamp stamp;
    struct party party;
    struct allocation *allocation; /* referenced */
    bool in_place;                 /* CUDA owns the memory, so it can be read with no system call */
    bool taken;                    /* `hash` is of the bytes that the copy must read */
    doubt_set doubts;              /* why the device, and not the CPU, may change the source */
    uint64_t hash;

    /* Host functions in front of the copy may still fill its source, so the checksum is taken only
     * once these stamps are done. */
    stamp gates[WATCH_GATES];
    unsigned refills; /* see count_refills */
};

struct lane_watches {
    struct list list;
    struct watch *first_untaken; /* gates open in stream order, so all behind it are untaken too */
    struct link link;            /* while `list` is not empty */
};

struct watches {
    struct region_index index;
    struct lane_watches lanes[LANE_CAPACITY];
    struct list used_lanes;
    uint64_t serial;
    _Atomic size_t count; /* may be read without the lock */
    struct spares spare;
};

static inline struct watch *watch_of(const struct indexed_region *extent)
{
    return CONTAINER(extent, struct watch, extent);
}

static inline struct watch *watch_at(const struct link *link)
{
    return CONTAINER(link, struct watch, link);
}

/* Watches with one start sort by lane, and then by age. */
static inline uint64_t watch_key(stamp own, uint64_t serial)
{
    return (uint64_t)stamp_lane(own) << TICK_BITS | serial;
}

static inline size_t watches_count(const struct watches *watches)
{
    return atomic_load_explicit(&watches->count, memory_order_relaxed);
}

/* Adds an untaken watch, for the caller to complete. NULL at a limit. */
struct watch *watches_add(struct watches *watches, struct memory *memory,
                          struct allocation *allocation, const struct region *region, stamp own);

/* The watch may still be read, and a search may go on from it, until the next one is added. */
void watches_drop(struct watches *watches, struct memory *memory, struct watch *watch);
