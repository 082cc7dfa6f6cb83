/* A submission is an operation that has just been given its point in the order. The handlers tell
 * it which memory the operation touches; it looks for conflicts, and keeps the accesses for later
 * work to be checked against. All of these run within a turn. */
#pragma once

#include "src/engine/turn.h"

struct submission {
    struct turn *turn;
    struct stream *stream; /* NULL for a free that is on no stream */
    struct point point;    /* borrowed */
    stamp first;           /* its first stamp; `point` moves on through a graph launch */
    struct party party;
    bool finished; /* it was done when the call returned: its accesses are checked but not kept */
    bool freed_checked; /* its use of freed allocations was reported before it was forwarded */
    bool collects;      /* its accesses also go into `footprint` */
    uint32_t member;    /* the copy of a batch, or node of a graph, that is being described */
    struct footprint footprint;
    struct snapshot **snapshots; /* of a recorded launch's kernels, by member; else NULL */
    bool has_unlearned; /* it is not recorded, and some kernel is judged by its arguments alone */
};

/* `members` are the copies of a batch or the nodes of a graph; else 1. With `compare_members`, or
 * where launches may be recorded, their accesses are collected. */
void submission_begin(struct submission *submission, struct turn *turn, struct stream *stream,
                      struct point point, size_t members, bool compare_members);

/* The accesses that follow are by that member, as `submission->party` now describes it. */
void submission_select(struct submission *submission, uint32_t member);

/* A region that a copy or memset names, in whatever allocations it spans. */
void submission_touch_region(struct submission *submission, const struct region *region,
                             struct use use);

/* What a kernel's arguments suggest. Returns whether the host may poll memory that it writes. */
bool submission_touch_arguments(struct submission *submission, const struct argument *arguments,
                                size_t count);

/* A launch whose arguments are unknown. */
void submission_touch_unknown(struct submission *submission);

/* The source of a copy, if it is host memory that is read in stream order. */
void submission_watch(struct submission *submission, const struct region *source);

/* A use of a never-recorded event that the program may have relied on to put the step behind
 * operation number `earlier`; or NULL. */
const struct call_site *submission_empty_event(const struct submission *submission,
                                               uint64_t earlier);

/* The submission begins, or ends, the allocation's life. */
void submission_allocate(struct submission *submission, struct allocation *allocation);
void submission_free(struct submission *submission, struct allocation *allocation);

/* `topology` is NULL for a batch, whose members are all unordered. */
void submission_compare_members(struct submission *submission, const struct topology *topology);

/* `graph` is NULL but for a graph launch. */
void submission_end(struct submission *submission, struct graph *graph);

/* Enters the operation in the log of unfinished work, and checks that it has not escaped from a
 * capture. */
void submission_log(struct submission *submission);
