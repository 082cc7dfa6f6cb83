/* Drains that are owed to streams. Safe from any thread.
 *
 * Streams share a few hardware queues, and work that waits for a kernel blocks its whole queue. A
 * drain put right behind a kernel could so hold back the very kernel that this one waits for. It
 * is put off until the program itself adds to the stream, or waits for it. */
#pragma once

#include "src/model/operation.h"

struct debt {
    handle stream; /* a created one: only that can be named from any thread and context */
    handle graph;  /* or 0 */
    handle context;
    struct exact_context *owner;
    struct recording *recording;
};

/* False if memory runs out. */
bool debts_add(struct debt debt);

/* Before `op` is forwarded, pays and forgets each debt whose launch `op` may wait for. */
void debts_pay(const struct operation *op, void (*pay)(const struct debt *));

/* The same for all of an owner's debts. */
void debts_clear(const struct exact_context *owner, void (*pay)(const struct debt *));
