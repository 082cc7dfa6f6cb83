/* The locks of src/output, src/stack and src/report, listed together so that a forked child can
 * free them all. A thread that holds one takes only those after it, and never calls dlopen or
 * dlsym. */
#pragma once

#include <stdbool.h>

enum report_lock {
    LOCK_FINDINGS,
    LOCK_STACKS,
    LOCK_SYMBOLS,
    LOCK_MODULES,
    LOCK_NOTES,
    LOCK_LOG,
    LOCK_COUNT
};

void report_lock(enum report_lock lock);
void report_unlock(enum report_lock lock);

/* In a forked child: frees every lock. Returns whether any was held, other than LOCK_MODULES, which
 * fork itself holds. */
bool report_locks_break(void);
