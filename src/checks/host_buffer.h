/* host-buffer: host memory is changed, freed or unregistered while a copy may still use it.
 * A copy's source is hashed when it is submitted, and again at the last moment at which the program
 * still cannot know that the copy is done. All of these run under the engine lock, so that no other
 * thread learns of that between the two. */
#pragma once

#include "src/checks/judge.h"

/* The copy at `point` will read `source` in stream order. Returns whether only samples of it are
 * watched. */
bool host_buffer_watch(struct model *model, struct outbox *outbox, const struct party *party,
                       struct point point, struct allocation *allocation,
                       const struct region *source);

/* After the host has learned of finished work. */
void host_buffer_learned(struct model *model, struct outbox *outbox);

/* Before the host may learn, unseen, that `point` is done. */
void host_buffer_flag(struct model *model, struct outbox *outbox, struct point point);

enum watch_action {
    WATCH_COMPARE = 1 << 0,
    WATCH_DROP = 1 << 1,  /* the device may write the bytes, or they are going away */
    WATCH_DOUBT = 1 << 2, /* the device is unlikely to write them */
};

/* Does the `actions` to each watched source that shares a byte with `region`. */
void host_buffer_act(struct model *model, struct outbox *outbox, const struct region *region,
                     unsigned actions);

/* A kernel is given `address`, writable, in the pinned `owner`. `actions` is WATCH_COMPARE or 0. */
void host_buffer_kernel_writes(struct model *model, struct outbox *outbox,
                               const struct allocation *owner, uintptr_t address, unsigned actions);

/* Before a context is destroyed, which unmaps its pinned memory. */
void host_buffer_end_context(struct model *model, struct outbox *outbox, handle context);

/* At exit or after a device fault, when the host will learn no more. */
void host_buffer_finish(struct model *model, struct outbox *outbox);

/* The later side frees or unregisters the memory. */
void host_buffer_released(struct outbox *outbox, const struct conflict *conflict);

/* Before a graph's launch, for a copy node that names pageable or registered memory. */
void host_buffer_check_node(struct model *model, struct outbox *outbox, const struct party *party,
                            struct node *node);
