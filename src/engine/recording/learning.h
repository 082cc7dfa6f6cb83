/* --thorough: chooses the launches to record. */
#pragma once

#include "src/engine/submission.h"

/* Before a launch, or a graph's kernel node, is forwarded. Gives the launch its likeness. */
bool learning_wants_recording(struct turn *turn, struct launch *launch, stack_id stack);

/* Whether that would say no, as far as can be told with no look at any block. If so, the launch is
 * given its origin. It needs the lock but no turn. */
bool learning_passes_over(struct model *model, struct launch *launch, stack_id stack);

/* In the turn of a launch that was passed over. Gives it the rest of its likeness. */
void learning_note_passed(struct turn *turn, struct launch *launch);
