/* Asks the driver about addresses that the model cannot vouch for: symbols, imported memory, and
 * whatever has taken the place of freed memory. Each lets go of the lock while it asks. */
#pragma once

#include "src/engine/turn.h"

/* For a normalized region that a copy or memset names. */
void discover_region(struct turn *turn, const struct region *region);

/* For the words of a kernel's arguments. */
void discover_arguments(struct turn *turn, const struct launch *launch);
