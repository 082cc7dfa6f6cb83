/* Forgets what went with an unloaded library. */
#pragma once

#include "src/support/common.h"

#include <stdatomic.h>

extern atomic_uint dlclose_calls_running;

/* Does nothing if no library was unloaded since the last time. */
void unloads_catch_up(void);

/* For each hook. Another thread can load a library at a freed address, and call CUDA from it,
 * before the dlclose that freed it has returned to us. */
static inline void unloads_catch_up_if_closing(void)
{
    if (UNLIKELY(dlclose_calls_running))
        unloads_catch_up();
}
