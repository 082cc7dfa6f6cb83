/* Errors that have been found but not yet counted. Reading the symbols for one may take seconds,
 * and a process that ends meanwhile must not pass. Safe from any thread, and in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Around the reporting of an error. Pairs may nest. */
void under_way_begin(void);
void under_way_end(void);

/* Forgets this thread's own: a signal handler interrupted their call, which will never be made. */
void under_way_disown(void);

/* Waits until none is left: some seconds at most, and only a moment if the process has other
 * errors. */
void under_way_await(uint64_t (*error_count)(void));

bool under_way_any(void);

/* For a forked child. */
void under_way_reset(void);
