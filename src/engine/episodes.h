/* Puts the bytes that launches really touched in the place of the inference, and compares
 * them with all that was unordered with those launches. All of these run within a turn. */
#pragma once

#include "src/engine/submission.h"

/* Keeps the step's footprint for later comparison. */
void episodes_add(struct submission *submission, struct graph *graph);

/* Another thread may use a freed address before the free returns, so the free takes its place in
 * the history before it is forwarded. `serial` is that of the turn which opened it. */
void episodes_open_free(struct turn *turn);
void episodes_close_free(struct turn *turn, uint64_t serial);

/* Compares the launches that have finished, and lets go of what is no longer needed. */
void episodes_advance(struct turn *turn);

/* At exit: a launch that is still running keeps its inference. */
void episodes_finish(struct turn *turn);
