/* What a launch's arguments tell of the accesses that its recording could not see. */
#pragma once

#include "src/engine/turn.h"

/* Within a turn, once the recording has arrived: fills in the episode's `deduced`, and marks the
 * snapshots of kernels that it leaves partly unknown. Returns whether there are none. */
bool deductions_make(struct model *model, struct episode *episode);
