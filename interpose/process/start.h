/* Starts the checker, at the process's first CUDA call. */
#pragma once

#include "interpose/entry/checker.h"
#include "src/support/common.h"

bool checker_start(void);

/* After checker_enter. Ends the process if its options are bad. Returns false in a forked child
 * that cannot be checked, whose calls are then only passed on. */
static inline bool checker_ensure_started(void)
{
    return LIKELY(checker_is_started()) || checker_start();
}
