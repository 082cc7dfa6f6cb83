/* Who did something, as a report will name it. */
#pragma once

#include "src/model/operation.h"

/* A stream as users know it. It outlives the stream. */
struct stream_label {
    unsigned number : 29; /* 0: none; STREAM_LEGACY, STREAM_PER_THREAD; then by creation */
    bool blocking : 1;    /* it synchronizes with the legacy stream, or is that */
    bool vendor : 1;      /* one of NVIDIA's libraries made it */
};

struct actor {
    struct call_site site; /* for a graph's node, the graph launch */
    const struct kernel *kernel;
    const char *node_api; /* for a graph's node, the call that was captured; else NULL */
    stack_id node_stack;
    struct stream_label stream;
};

/* The backtrace of the call that asked for the work. For a graph's node that is the captured one.
 */
static inline stack_id actor_stack(const struct actor *actor)
{
    return actor->node_api ? actor->node_stack : actor->site.stack;
}
