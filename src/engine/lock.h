/* The one lock on the model. It is held for tens of nanoseconds at a time and never across a driver
 * call, so a waiter spins: going to sleep would cost it far more than the wait. */
#pragma once

#include "src/support/common.h"

#include <stdatomic.h>
#include <stdbool.h>

extern _Atomic bool engine_locked;

/* Set while this thread holds it, for an exit from a signal handler to see. */
extern PER_THREAD bool engine_lock_is_mine;

void engine_wait_for_lock(void);

static inline void engine_lock(void)
{
    engine_lock_is_mine = true;
    if (UNLIKELY(atomic_exchange_explicit(&engine_locked, true, memory_order_acquire)))
        engine_wait_for_lock();
}

static inline void engine_unlock(void)
{
    atomic_store_explicit(&engine_locked, false, memory_order_release);
    engine_lock_is_mine = false;
}
