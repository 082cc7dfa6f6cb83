/* A recording tells what a launch touched only once the launch has finished, when the clocks have
 * moved on. So each operation that touches memory is kept as an episode: its footprint, and a
 * horizon for each lane that had unordered work when it was submitted. Two episodes are compared
 * once both footprints are known. The caller holds the engine lock. */
#pragma once

#include "src/model/graph/graph.h"
#include "src/model/kernel/snapshot.h"
#include "src/model/memory/footprint.h"
#include "src/model/memory/recorded.h"
#include "src/model/order/horizon.h"

/* Bytes that one member of an episode touched. */
struct recorded_access {
    uint32_t member;
    struct use use;
    struct region region;
    uint64_t mask; /* as in struct extent */
};

struct episode {
    /* Only an episode that had a recording uses these. */
    struct link pending_link;                /* while `recording` is set */
    struct link awaited_link, recorded_link; /* while `is_awaited`; if `recorded` */

    /* Owned, while `recording` is set. */
    struct snapshot **snapshots; /* by member; NULL for what is no kernel with known arguments */
    struct recorded arrived;
    struct recorded_access *deduced; /* from `arrived.hidden` */
    size_t deduced_count, deduced_capacity;

    /* Every episode uses the rest. */
    struct link link; /* by submission */
    uint64_t serial;
    uint64_t submitted;           /* `serial`, or that of its first turn: see turn_submitted_at */
    uint64_t done_serial;         /* the first serial at which it was seen done, or 0 */
    uint64_t recording;           /* what to ask the backend for; 0 once the footprint is final */
    stamp first, last;            /* a graph launch may take several ticks */
    struct graph *graph;          /* referenced, or NULL */
    bool recorded;                /* it had a recording */
    bool is_awaited;              /* its recording has not arrived */
    bool covered;                 /* it has, and tells what the launch touched */
    bool ignored;                 /* it is compared with nothing */
    bool is_open;                 /* it holds the place of a free that has not returned */
    bool polls;                   /* its device code may wait for unordered work, or for the host */
    struct call_site empty_event; /* a never-recorded event that it may have relied on */
    struct footprint footprint;
    size_t horizon_count;
    struct horizon horizon[];
};

struct history {
    struct list episodes, pending, awaited, recorded;
    size_t extent_count;
    bool has_news;            /* work has finished since the episodes were last looked through */
    uint64_t last_concurrent; /* the serial of the newest episode that has a horizon */

    /* The frontiers of the episodes that were dropped at a limit, and of the recorded ones. */
    struct point dropped, dropped_recorded;

    /* Thousands of episodes end at once, which is malloc's worst case. So the small ones are used
     * again, and each hands its empty footprint on to the next operation. */
    struct list spare;
    struct footprint blank;
};

static inline struct episode *episode_at(const struct link *link)
{
    return CONTAINER(link, struct episode, link);
}

static inline struct episode *pending_episode_at(const struct link *link)
{
    return CONTAINER(link, struct episode, pending_link);
}

/* footprint_start, for one that may become an episode's. */
bool history_start_footprint(struct history *history, struct footprint *footprint,
                             size_t party_count);

/* Takes over the footprint. NULL if memory runs out. */
struct episode *history_add(struct history *history, const struct order *order, uint64_t serial,
                            struct point point, struct footprint *footprint);

/* The episode is a launch's, and waits for that recording. Takes over `snapshots`. */
void history_await(struct history *history, struct episode *episode, uint64_t recording,
                   struct snapshot **snapshots);

/* Its `arrived` has been set. */
void history_note_arrival(struct history *history, struct episode *episode);

/* Its footprint is final, and its recording is no longer needed. */
void history_settle(struct history *history, struct episode *episode);

/* Holds a free's place while the call is forwarded. Takes over the footprint. */
void history_open(struct history *history, uint64_t serial, struct footprint *footprint);

/* NULL if the work at `earlier` was done, or preceded `later`, when that was submitted. */
const struct horizon *episode_horizon(const struct episode *later, stamp earlier);

/* Whether the driver took `address` back between the two, so that they use different memory. */
bool history_freed_between(const struct episode *earlier, const struct episode *later,
                           uintptr_t address);

/* The open episode with that serial, or NULL if it was dropped at a limit. */
struct episode *history_find_open(const struct history *history, uint64_t serial);

/* Moves `episode` to the place and serial of `place`, which is dropped. */
void history_replace(struct history *history, struct memory *memory, struct episode *place,
                     struct episode *episode);

void history_drop(struct history *history, struct memory *memory, struct episode *episode);

/* Drops the episodes that nothing can be compared with any more. */
void history_retire(struct history *history, struct memory *memory, const struct knowledge *known,
                    uint64_t serial);
