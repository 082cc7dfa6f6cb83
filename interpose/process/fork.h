/* fork: the child starts afresh, at its own first CUDA call. */
#pragma once

#include <stdbool.h>

/* Once, as early as can be. */
void fork_watch(void);

/* At the first CUDA call in the child of a checked process: forgets what the parent knew. Returns
 * false if the child cannot be checked. */
bool fork_restart(void);
