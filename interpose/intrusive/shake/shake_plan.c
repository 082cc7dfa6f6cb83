#include "interpose/intrusive/shake/shake_plan.h"

enum { LEVELS = 4, NOVEL_TIMES = 2, MAX_KINDS = 1 << 16 };

static uint64_t draw(const struct shake_plan *plan)
{
    return map_key(map_key(plan->seed, plan->work_count), plan->seed) >> 32;
}

/* Each level is a quarter of the one before; the jitter keeps them apart. */
static unsigned burst_delay(const struct shake_plan *plan)
{
    uint64_t random = draw(plan);
    unsigned level = (plan->seed % 2 ? plan->bursts : (unsigned)(random >> 24)) % LEVELS;
    unsigned longest = (unsigned)SHAKE_LONGEST_US >> (2 * level);
    return longest - (unsigned)(random % (longest / 4));
}

/* Twice counts as new, since the first launch of a kernel loads it, which can hide a race. */
static bool is_novel(struct shake_plan *plan, struct shake_work work)
{
    uint64_t key = map_key(work.stream, work.kind);
    uintptr_t times = (uintptr_t)map_get(&plan->seen, key);
    return times < NOVEL_TIMES && plan->seen.count < MAX_KINDS &&
           map_put(&plan->seen, key, (void *)(times + 1));
}

/* New work has a budget of its own, so that a long loop leaves some for what follows it. */
static bool afford(struct shake_plan *plan, unsigned delay, bool novel)
{
    if (novel && plan->novel_us + delay <= SHAKE_NOVEL_US) {
        plan->novel_us += delay;
        return true;
    }
    /* It may go into debt by one delay, or short delays would starve the long ones. */
    if (plan->routine_us >= SHAKE_ROUTINE_US + plan->work_count * SHAKE_PER_WORK_US)
        return false;
    plan->routine_us += delay;
    return true;
}

unsigned shake_plan_delay(struct shake_plan *plan, struct shake_work work)
{
    plan->work_count++;
    unsigned delay = 0;
    if (work.stream != plan->stream) {
        plan->stream = work.stream;
        delay = plan->burst_us = burst_delay(plan);
        plan->bursts++;
    } else if (work.host_can_watch) {
        delay = plan->burst_us / 4; /* the burst's own delay may have run out by now */
    }
    if (work.host_can_watch && delay < SHAKE_HOST_COPY_US)
        delay = SHAKE_HOST_COPY_US;
    return delay && afford(plan, delay, is_novel(plan, work)) ? delay : 0;
}

/* A wide kernel may be waiting for this very copy, and leave no room for a delay kernel. Host
 * functions share one thread, so a sleeping one could be stuck behind one of the program's. */
enum shake_means shake_plan_means(struct shake_plan *plan, struct shake_work work)
{
    bool wide_elsewhere =
        plan->several_wide_streams || (plan->wide_stream && plan->wide_stream != work.stream);
    if (work.is_wide) {
        plan->several_wide_streams = wide_elsewhere;
        plan->wide_stream = work.stream;
    }
    plan->has_host_functions |= work.is_host_function;
    if (work.is_launch || !wide_elsewhere)
        return SHAKE_BY_KERNEL;
    return work.is_host_function || !plan->has_host_functions ? SHAKE_BY_HOST_FUNCTION
                                                              : SHAKE_NOT_AT_ALL;
}

void shake_plan_device_idle(struct shake_plan *plan)
{
    plan->wide_stream = 0;
    plan->several_wide_streams = false;
}

void shake_plan_host_waited(struct shake_plan *plan)
{
    plan->stream = 0;
    plan->bursts = 0;
}
