/* Decides --shake's delays. They follow from the seed and the order of calls alone, never from a
 * clock, so a run can be repeated. It knows no CUDA. The caller locks.
 *
 * A burst is a stretch of work put on one stream; it ends when the program turns to another stream
 * or waits for the device. Each burst starts with a delay. With an odd seed the delays shrink from
 * burst to burst, so later work overtakes earlier work; with an even seed they are drawn at random,
 * so later work can also fall behind. */
#pragma once

#include "src/support/map.h"

enum {
    SHAKE_LONGEST_US = 8000,   /* no delay is longer */
    SHAKE_HOST_COPY_US = 500,  /* the least before a copy that the host can watch */
    SHAKE_ROUTINE_US = 300000, /* delays for work seen before add up to this, */
    SHAKE_PER_WORK_US = 10,    /* plus this for each piece of work */
    SHAKE_NOVEL_US = 2000000,  /* and those for new kinds of work to this */
};

/* Start from {.seed = ...}. */
struct shake_plan {
    uint64_t seed;
    uint64_t work_count, routine_us, novel_us;
    uint64_t stream;   /* the current burst's, or 0 */
    unsigned bursts;   /* since the host last waited */
    unsigned burst_us; /* the current burst's delay */
    struct map seen;
};

struct shake_work {
    uint64_t stream; /* not 0 */
    uint64_t kind;   /* the same for the same kernel, copy, ... */
    bool host_can_watch;
};

/* Microseconds to hold the stream before this work, or 0. */
unsigned shake_plan_delay(struct shake_plan *plan, struct shake_work work);

void shake_plan_host_waited(struct shake_plan *plan);
