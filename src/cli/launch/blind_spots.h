/* Commands that a preloaded library cannot enter, as far as that shows before they run. */
#pragma once

#include "src/cli/launch/child.h"

/* Says why, if the checker will not see the command. Returns whether it will miss all that the
 * command starts, too. */
bool warn_of_blind_spots(const struct command *command);
