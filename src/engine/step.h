/* An operation that has its place in the order, and the memory that it touches there.
 * All of these run within a turn. */
#pragma once

#include "src/engine/turn.h"

struct step {
    struct turn *turn;
    struct stream *stream; /* NULL for a free that is on no stream */
    struct point point;    /* borrowed */
    stamp first;           /* its first stamp; `point` moves on through a graph launch */
    struct party party;
    bool finished;      /* when the call returned, so its accesses are checked but not kept */
    bool freed_checked; /* its use of freed allocations was reported before it was forwarded */
    bool collects;      /* into `footprint` */
    uint32_t member;
    struct footprint footprint;
};

/* `members` are the copies of a batch or the nodes of a graph; else 1. With `compare_members`, or
 * under --exact, their accesses are collected. */
void step_begin(struct step *step, struct turn *turn, struct stream *stream, struct point point,
                size_t members, bool compare_members);

/* The accesses that follow are by that member, as `step->party` now describes it. */
void step_select(struct step *step, uint32_t member);

/* A region that a copy or memset names, in whatever allocations it spans. */
void step_touch_region(struct step *step, const struct region *region, enum role role);

/* What a kernel's arguments suggest. Returns whether the host may poll memory that it writes. */
bool step_touch_arguments(struct step *step, const struct argument *arguments, size_t count);

/* A launch whose arguments are unknown. */
void step_touch_unknown(struct step *step);

/* The source of a copy, if it is host memory that is read in stream order. */
void step_watch(struct step *step, const struct region *source);

/* A use of a never-recorded event that the program may have relied on to put the step behind
 * operation number `earlier`; or NULL. */
const struct site *step_empty_event(const struct step *step, uint64_t earlier);

void step_allocate(struct step *step, struct allocation *allocation);
void step_free(struct step *step, struct allocation *allocation);

/* `topology` is NULL for a batch, whose members are all unordered. */
void step_compare_members(struct step *step, const struct topology *topology);

/* `graph` is NULL but for a graph launch. */
void step_end(struct step *step, struct graph *graph);

/* Enters the operation in the log of unfinished work, and checks that it has not escaped from a
 * capture. */
void step_log(struct step *step);
