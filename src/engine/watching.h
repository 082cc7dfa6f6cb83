/* Watches the host sources of unfinished uploads. A source's checksum is taken when the copy is
 * submitted, and again at the last moment at which the program still cannot know that the copy is
 * done: a difference is a host-buffer finding. All of these run under the engine lock, so that no
 * other thread learns that the copy is done between the two. */
#pragma once

#include "src/checks/draft.h"

/* The copy at `point` will read `source` in stream order. Returns whether the source is so large
 * that only samples of it are watched. */
bool watching_start(struct model *model, struct outbox *outbox, const struct party *party,
                    struct point point, struct allocation *allocation, const struct region *source);

/* Before the host learns that `point` is done: compares and drops the watches of the copies up to
 * it. There may be thousands, so other threads get the lock between two of them. The model still
 * has the rest unfinished then, so a thread that waits for those compares them itself. */
void watching_before_learning(struct model *model, struct outbox *outbox, struct point point);

/* After the host has learned of finished work: compares and drops the finished copies' watches. */
void watching_after_learning(struct model *model, struct outbox *outbox);

/* Before the host may learn by polling memory that `point` is done. Compares the sources of the
 * copies before it while a change is still certain to be a bug. */
void watching_before_flag(struct model *model, struct outbox *outbox, struct point point);

enum watch_action {
    WATCH_COMPARE = 1 << 0, /* report a change up to now */
    WATCH_DROP = 1 << 1,    /* the device may write the bytes, or they are going away */
    WATCH_DOUBT = 1 << 2,   /* a kernel can reach the bytes, but is unlikely to write them */
};

/* Does the `actions` to each watched source that shares a byte with `region`. */
void watching_act(struct model *model, struct outbox *outbox, const struct region *region,
                  unsigned actions);

/* A kernel is given `address`, writable, in the pinned `owner`. `actions` is WATCH_COMPARE or 0. */
void watching_kernel_writes(struct model *model, struct outbox *outbox,
                            const struct allocation *owner, uintptr_t address, unsigned actions);

/* Before a context is destroyed, which unmaps its pinned memory. */
void watching_end_context(struct model *model, struct outbox *outbox, handle context);

/* At exit or after a device fault, when the host will learn no more. */
void watching_finish(struct model *model, struct outbox *outbox);

/* Before a graph's launch, for a copy node that names pageable or registered memory. */
void watching_check_node(struct model *model, struct outbox *outbox, const struct party *party,
                         struct node *node);
