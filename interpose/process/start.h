/* Starts the checker, at the process's first CUDA call. */
#pragma once

#include "interpose/entry/checker.h"
#include "src/support/common.h"

void checker_start(void);

/* After checker_enter. Ends the process if its options are bad. */
static inline void checker_ensure_started(void)
{
    if (UNLIKELY(!checker_is_started()))
        checker_start();
}
