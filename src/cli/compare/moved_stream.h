/* What moving stream 0 under one build may have done to the program. See docs/per-thread.md. */
#pragma once

#include "src/cli/logs/results.h"

/* Marks the findings that the move may have caused, and makes them warnings that say so. */
void moved_stream_excuse(struct results *results);

/* The first process that left stream 0 alone, or else the first that moved only some of its uses.
 */
const struct process *moved_stream_process(const struct results *results, bool left_alone);
