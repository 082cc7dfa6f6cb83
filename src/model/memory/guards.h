/* A guard is host memory that unfinished work uses, with the CPU's access to its pages taken away.
 * src/engine/guards/ drives them. The caller holds the engine lock. */
#pragma once

#include "src/model/memory/watches.h"

/* The CPU's touches from one call path, at a constant stride. */
struct sighting {
    struct region bytes;
    struct call_site site;
    uint64_t serial;  /* of the turn that took note of the first */
    doubt_set doubts; /* about its order behind the guard's work */
    bool writes;
    bool is_word;
};

enum { GUARD_SIGHTINGS = 32 };

/* The word that the CPU last read. Until it reads another, it may be polling. */
struct glimpse {
    uintptr_t address; /* 0 if its last touch was no such read */
    stack_id stack;
    unsigned repeats;
    bool is_alone;  /* the CPU has touched nothing else under the guard */
    bool explained; /* a finding has named it as its doubt, so it needs none of its own */
};

struct guard {
    struct interval range; /* the bytes whose pages are protected */
    struct link link;      /* among its lane's, in stream order; or among the awaiting */
    struct region region;  /* the bytes that the work is known to use, or a kernel's pointer */
    struct point point;    /* retained */
    struct party party;
    struct allocation *allocation; /* referenced; a block if the memory is a pool's */
    stamp gates[WATCH_GATES]; /* host functions in front of the work, which may use the bytes */

    bool is_up;    /* its pages are protected */
    bool is_early; /* it stands in for the guard of a call that is still in the driver */
    bool is_over;  /* the CPU polled it, so its sightings are no findings */

    /* The CPU wrote the bytes while this work was held back; or while an earlier use of them was,
     * which still is. */
    bool was_filled, follows_fill;

    /* The host may learn that the work is done by reading these bytes. */
    bool is_flag;
    uint64_t exposures; /* page_guards.exposures when it went up */
    bool has_old_value;
    uint64_t old_value; /* of a small download's bytes, before it was submitted */

    struct glimpse glimpse;
    struct sighting *sightings; /* room for GUARD_SIGHTINGS, or NULL */
    size_t sighting_count;
};

struct lane_guards {
    struct list list;
    struct link link; /* while `list` is not empty */
};

struct guards {
    struct interval *index;
    struct lane_guards lanes[LANE_CAPACITY]; /* the early ones are on lane 0 */
    struct list used_lanes;
    size_t count;
    uint64_t serial;

    /* Guards that are down, but whose sightings wait for a recording; and those that wait to see
     * whether the allocation is a pool. */
    struct list awaiting_recording, awaiting_end;

    uint64_t exposures; /* page_guards.exposures when the flags were last looked through */
    bool any_glimpse, any_new_glimpse;
    bool any_down; /* some guard is open while a host function holds its work back */
};

static inline struct guard *guard_of(const struct interval *range)
{
    return CONTAINER(range, struct guard, range);
}

static inline struct guard *guard_at(const struct link *link)
{
    return CONTAINER(link, struct guard, link);
}

/* Whether a call names the bytes, as opposed to a kernel's being given a pointer. */
static inline bool guard_is_observed(const struct guard *guard)
{
    return use_is_observed(guard->party.use);
}

/* Whether its bytes are known, from a call or from earlier recordings. */
static inline bool guard_has_extent(const struct guard *guard)
{
    return use_has_extent(guard->party.use);
}

static inline bool guard_device_writes(const struct guard *guard)
{
    return use_may_write(guard->party.use);
}

/* Adds a copy of `like`, which is not up, and takes its references. NULL if memory runs out. */
struct guard *guards_add(struct guards *guards, const struct guard *like);

/* Takes it out of the index and its lane. It may still be passed to interval_next. */
void guards_remove(struct guards *guards, struct guard *guard);

void guard_free(struct guard *guard, struct memory *memory);

/* Returns false if there is no room. */
bool guard_add_sighting(struct guard *guard, const struct sighting *sighting);

/* The first guard that overlaps [start, end) and sorts behind `after`, which may be NULL. */
static inline struct guard *guards_next(const struct guards *guards, const struct interval *after,
                                        uintptr_t start, uintptr_t end)
{
    return guard_of(interval_next(guards->index, after, start, end));
}

/* The body may free the guard that it visits, but no other. */
#define FOR_EACH_GUARD(each, guards, start, end)                                                   \
    for (struct guard *each = guards_next(guards, NULL, start, end), *each##_next;                 \
         each && (each##_next = guards_next(guards, &each->range, start, end), true);              \
         each = each##_next)
