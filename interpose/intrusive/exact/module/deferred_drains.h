/* Drain kernels that have yet to be put on their streams. Safe from any thread.
 *
 * Streams share a few hardware queues, and work that waits for a kernel blocks its whole queue. A
 * drain put right behind a kernel could so hold back the very kernel that this one waits for. It
 * is put off until the program itself adds to the stream, or waits for it. */
#pragma once

#include "src/model/operation.h"

struct deferred_drain {
    handle stream; /* a created one: only that can be named from any thread and context */
    handle graph;  /* or 0 */
    handle context;
    struct exact_context *owner;
    struct recording *recording;
};

/* False if memory runs out. */
bool deferred_drains_add(struct deferred_drain drain);

/* Whether any has yet to be launched. It takes no lock. */
bool deferred_drains_exist(void);

/* Before `op` is forwarded, launches and forgets the drain of each kernel that `op` may wait for.
 */
void deferred_drains_launch(const struct operation *op,
                            void (*launch)(const struct deferred_drain *));

/* The same for all of an owner's deferred_drains. */
void deferred_drains_flush(const struct exact_context *owner,
                           void (*launch)(const struct deferred_drain *));
