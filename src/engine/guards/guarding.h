/* --guard: keeps the CPU off the host memory of unfinished work. A guard goes up when the work is
 * submitted, and comes down when the host learns that it is done. All of these run within a turn;
 * the first three only if engine_guards(). */
#pragma once

#include "src/engine/submission.h"

/* Before the call is forwarded: its work will write a flag in `region` of `holder`, or is a kernel
 * that is given the region's address. Returns whether every poll of it will be seen, so that the
 * work need not count as a signal. The flag is guarded from now on, because the work may end, and
 * another thread may see that, before the call returns. */
bool guarding_expect_flag(struct turn *turn, struct allocation *holder, const struct region *region,
                          bool is_kernel);

/* The submission uses `region` of `holder`, as its party says. */
void guarding_add(struct submission *submission, struct allocation *holder,
                  const struct region *region);

/* At the start of each turn: raises DOUBT_FLAG for flags that may have been read meanwhile. */
void guarding_catch_up(struct turn *turn);

/* After the host has learned of finished work. */
void guarding_after_learning(struct turn *turn);

/* The turn's operation signals in a way that guards cannot see, so the host may know that `point`
 * is done. */
void guarding_after_signal(struct turn *turn, struct point point);

/* Before the allocation is unmapped; NULL stands for all that the operation's context holds. */
void guarding_before_free(struct turn *turn, const struct allocation *allocation);

/* The launch's recording has arrived, or never will. */
void guarding_judge_recording(struct turn *turn, const struct episode *episode);

/* When the host will learn no more: the first before the last recordings are fetched, and the
 * second after. */
void guarding_lower_all(struct turn *turn);
void guarding_finish(struct turn *turn);
