/* The ways in which a process ends: each writes the summary, and may change the exit status. */
#pragma once

/* Once, as early as can be. */
void exit_watch(void);
