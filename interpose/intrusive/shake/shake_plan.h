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
    uint64_t wide_stream; /* the one with wide work since the device was idle, or 0 */
    bool several_wide_streams, has_host_functions;
};

struct shake_work {
    uint64_t stream; /* not 0 */
    uint64_t kind;   /* the same for the same kernel, copy, ... */
    bool host_can_watch;
    bool is_launch, is_host_function;
    bool is_wide; /* a launch that may take every multiprocessor */
};

/* Microseconds to hold the stream before this work, or 0. */
unsigned shake_plan_delay(struct shake_plan *plan, struct shake_work work);

/* A delay must need nothing that the work itself does not, or it could wait for ever. */
enum shake_means { SHAKE_BY_KERNEL, SHAKE_BY_HOST_FUNCTION, SHAKE_NOT_AT_ALL };

/* Once for each piece of work. */
enum shake_means shake_plan_means(struct shake_plan *plan, struct shake_work work);

void shake_plan_host_waited(struct shake_plan *plan);
void shake_plan_device_idle(struct shake_plan *plan);
