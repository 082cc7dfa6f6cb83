/* Vector clocks, which tell whether one operation happens before another. docs/engine.md works
 * through an example.
 *
 * Each stream with unfinished work has a lane, on which its operations take rising ticks. A stamp
 * is a lane and a tick, and names one operation. A point is an operation's stamp with its past: the
 * last stamp of each other lane that it waits for.
 *
 * Work that the host has seen complete precedes everything that is submitted afterwards. Clocks
 * leave it out, so they stay as small as the number of busy streams that they depend on. */
#pragma once

#include "src/model/limits.h"
#include "src/support/common.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A lane and a tick in one word. Stamps of one lane compare like their ticks. Ticks keep rising
 * when a lane goes to another stream, so an old stamp stays done. The stamp 0 is always done. */
typedef uint64_t stamp;

enum { TICK_BITS = 48, LANE_CAPACITY = MOST_LANES + 1 /* lane 0 is never used */ };

static inline uint32_t stamp_lane(stamp value)
{
    return (uint32_t)(value >> TICK_BITS);
}

/* What the host knows of the device's progress, by lane. It is one for all threads: the checker
 * cannot see the mutexes by which one thread tells another, so it assumes that they are there. */
struct knowledge {
    /* The last stamp that a synchronize, a query or a host function has shown to be complete. */
    stamp done[LANE_CAPACITY];
    /* The last stamp that the host may have seen complete by polling memory. See DOUBT_FLAG. */
    stamp maybe_done[LANE_CAPACITY];
};

/* The past of a point. Points share clocks, so one with several references is copied to change it.
 */
struct clock {
    uint32_t references, count, capacity;
    stamp stamps[]; /* ascending, one for a lane at most */
};

/* An operation's place in the happens-before order. {0} follows only the work that is done. */
struct point {
    struct clock *past;
    stamp own;
};

static inline bool stamp_is_done(const struct knowledge *known, stamp value)
{
    return value <= known->done[stamp_lane(value)];
}

/* For walking a point's stamps. The last is `own`; any of them may be done. */
static inline size_t point_size(struct point point)
{
    return point.past ? point.past->count + 1 : 1;
}

static inline stamp point_stamp(struct point point, size_t index)
{
    return point.past && index < point.past->count ? point.past->stamps[index] : point.own;
}

/* All that precedes the point, without the operation itself. */
static inline struct point point_before(struct point point)
{
    return (struct point){point.past, point.own - 1};
}

/* The point's last stamp on `lane`, or 0. */
stamp point_on_lane(struct point point, uint32_t lane);

/* Whether the work at `earlier` happens before, or is, the work at `point`. */
static inline bool point_follows(const struct knowledge *known, struct point point, stamp earlier)
{
    if (LIKELY(stamp_lane(earlier) == stamp_lane(point.own) && earlier <= point.own))
        return true;
    return stamp_is_done(known, earlier) || earlier <= point_on_lane(point, stamp_lane(earlier));
}

/* Puts all of `other` in the past of `*point`. */
void point_join(const struct knowledge *known, struct point *point, struct point other);

/* A copy that stays as it is until it is released. */
static inline struct point point_retain(struct point point)
{
    if (point.past)
        point.past->references++;
    return point;
}

void clock_release(struct clock *clock);

static inline void point_release(struct point *point)
{
    if (UNLIKELY(point->past))
        clock_release(point->past);
    *point = (struct point){0};
}
