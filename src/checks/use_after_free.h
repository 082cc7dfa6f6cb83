/* use-after-free: device memory is used outside its allocation's stream-ordered lifetime. */
#pragma once

#include "src/checks/draft.h"

/* One side of the conflict allocates or frees the memory, unordered with the other. */
void use_after_free_draft(struct outbox *outbox, const struct conflict *conflict,
                          struct certainty certainty);

/* The later side uses a block that took the place of the one that the earlier side uses. */
void use_after_free_draft_reuse(struct outbox *outbox, const struct conflict *conflict,
                                struct certainty certainty);

enum late_use {
    LATE_USE,
    LATE_USE_IF_UNMAPPED, /* the driver has yet to be asked whether something else is there */
    LATE_USE_REPLACED,    /* by a graph, and another allocation has the address now */
};

/* The earlier side freed the memory before the later side was even submitted. For host memory this
 * gives a host-buffer finding. */
void use_after_free_draft_late(struct outbox *outbox, const struct conflict *conflict,
                               struct certainty certainty, enum late_use how);
