/* The locks of src/output, src/stack and src/report, listed together so that fork can take them
 * all. A thread that holds one takes only those after it, and never calls dlopen or dlsym. */
#pragma once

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
