/* A process may end or fork in a signal handler, whose thread holds whatever it held when the
 * signal came: malloc's lock, the driver's, or the dynamic linker's. The checker's work there needs
 * those, and there is no way to ask whether they are free. */
#pragma once

#include <stdbool.h>

/* In a shelter: calls `function` on a stack of its own, and abandons it if it stalls or crashes.
 * Returns whether it finished. What was abandoned keeps the locks that it had taken. */
bool watchdog_run(void (*function)(void *), void *argument);

/* After fork, which may have come while another thread was being watched. */
void watchdog_in_child(void);
