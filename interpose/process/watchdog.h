/* A process may end in a signal handler, whose thread holds whatever it held when the signal came:
 * malloc's lock, the driver's, or the dynamic linker's. The checker's last work needs those, and
 * there is no way to ask whether they are free. */
#pragma once

#include <stdbool.h>

/* Calls `function` on a stack of its own, and abandons it if it stalls or crashes. Returns whether
 * it finished. Only for a process that is about to end: what was abandoned keeps its locks. */
bool watchdog_run(void (*function)(void *), void *argument);
