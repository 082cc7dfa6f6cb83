/* use-after-free: device memory is used outside its allocation's stream-ordered lifetime.
 * All of these run under the engine lock. */
#pragma once

#include "src/checks/judge.h"

/* One side of the conflict allocates or frees the memory. */
void use_after_free_check(struct outbox *outbox, const struct conflict *conflict);

enum late_use {
    LATE_USE,
    LATE_USE_IF_UNMAPPED, /* the driver has yet to be asked whether something else is there */
    LATE_USE_REPLACED,    /* by a graph, and another allocation has the address now */
};

/* `party` was submitted after the call that freed `allocation`. For host memory this gives a
 * host-buffer finding. */
void use_after_free_late(struct outbox *outbox, const struct party *party,
                         const struct allocation *allocation, uintptr_t address, enum late_use how);

/* `party` does not follow the point in its stream where the allocation's life starts. */
void use_after_free_early(struct outbox *outbox, const struct party *party,
                          const struct allocation *allocation, uintptr_t address, enum doubt doubt);
