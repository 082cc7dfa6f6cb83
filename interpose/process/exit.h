/* The ways in which a process ends: each writes the summary, and may change the exit status. */
#pragma once

/* As early as can be. A library's constructor may have been earlier still, and its handler then
 * runs after ours, so call this again if that makes a finding. */
void exit_watch(void);

/* At load: takes over a failure from before an exec. */
void exit_inherit_status(void);
