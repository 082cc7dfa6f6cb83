/* An origin is a kernel with a call path that launches it. Programs repeat themselves, so what a
 * few recordings show of an origin serves for its later launches. The caller holds the engine lock.
 */
#pragma once

#include "src/model/kernel/lesson.h"

/* How many launches are still to be recorded, and since when. */
struct quota {
    uint32_t phase, sweep;
    uint32_t left;
};

/* What is known of an origin's launches of one shape. */
struct known_shape {
    struct lesson *lesson; /* NULL once two recordings have disagreed: the data decides */
    struct quota quota;
};

/* In a recorded launch the word pointed into some allocation; into a freed one. */
enum { WORD_WAS_POINTER = 1 << 7, WORD_WAS_STALE = 1 << 6 };

static inline bool word_was_used(unsigned modes)
{
    return modes & ~(unsigned)(WORD_WAS_POINTER | WORD_WAS_STALE);
}

struct origin {
    uint64_t key;        /* in `by_path` */
    struct origin *next; /* that followed it last time; see origin_follow */
    uint64_t launches;
    struct quota quota;
    uint32_t first_phase;
    uint32_t new_shapes;         /* that were recorded for being new */
    uint32_t idle_shapes;        /* new ones whose lessons were not new */
    uint32_t since_new;          /* launches since the last that had a new shape */
    uint32_t shape_count;        /* in `origins.shapes` */
    uint32_t failures;           /* recordings that did not cover it */
    uint32_t watchers;           /* suspicions that want it recorded */
    uint64_t known_grids;        /* the origin_grid_bit of each of its shapes */
    uint64_t contradicted;       /* the last serial at which a recording belied an earlier one */
    bool unexplained, on_slices; /* as in any of its lessons */
    bool reaches_back;           /* in front of a pointer */
    bool suspected;
    bool is_partial;      /* some of its accesses are hidden from recordings */
    struct lesson *core;  /* what all its lessons share; NULL before the first */
    unsigned grid[3];     /* of the first */
    bool scatters;        /* the first came from a recording in very many pieces */
    stamp first_stamp;    /* of the launch that taught it */
    uint8_t word_modes[]; /* for each word of the arguments: bit 1 << mode, and the two above */
};

struct origins {
    struct origin *last; /* see origin_follow */
    struct map by_path, shapes;
    struct map outlines; /* the latest shape with each */
    struct map lessons;  /* the set of each origin's, by hash */
};

/* NULL if there is none. */
struct origin *origin_find(const struct origins *origins, const struct kernel *kernel,
                           stack_id stack);

/* The same for the origin of each launch in turn. Programs repeat themselves, so it tries the one
 * that came next last time, and starts to fetch the one after. */
struct origin *origin_follow(struct origins *origins, const struct kernel *kernel, stack_id stack);

/* As origin_find, but made at need. NULL at a limit. */
struct origin *origin_get(struct origins *origins, const struct kernel *kernel, stack_id stack);

/* A launch whose bit is not in `known_grids` has a new shape, whatever its arguments. */
static inline uint64_t origin_grid_bit(const struct launch *launch)
{
    return (uint64_t)1 << (launch_grid_hash(launch) >> 58);
}

/* NULL if no launch of that shape has been recorded. */
struct known_shape *origin_shape(const struct origins *origins, const struct origin *origin,
                                 uint64_t shape);

/* The latest recorded shape that has that launch_outline, or NULL. */
struct known_shape *origin_outline(const struct origins *origins, const struct origin *origin,
                                   uint64_t outline);

/* Takes over `lesson`, which was drawn from a launch with that snapshot. */
void origin_teach(struct origins *origins, struct origin *origin, const struct snapshot *snapshot,
                  struct lesson *lesson, uint64_t serial);
