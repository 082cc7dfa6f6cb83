/* The checker's slow work, such as reading symbols or writing the log, allocates, holds mutexes and
 * calls functions at which a thread can be cancelled. A shelter puts off cancellation and signals
 * until that work is over, so neither finds it half done. It costs two system calls.
 *
 * Shelters nest, and are safe in a signal handler. The program's code must not run in one. */
#pragma once

void shelter_begin(void);
void shelter_end(void);

/* Before a wait that may be long: lets signals in for the rest of the shelter. */
void shelter_admit_signals(void);

/* Calls `function` in a shelter, and on a roomy stack. */
void run_sheltered(void (*function)(void *), void *argument);
