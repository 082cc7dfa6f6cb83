/* The one lock on the model. It is usually held for tens of nanoseconds, and never across a driver
 * call, so a waiter spins at first. If the hold goes on, the waiter sleeps. Nothing here is a
 * cancellation point, or changes errno. */
#pragma once

#include "src/support/common.h"

#include <stdatomic.h>
#include <stdbool.h>

/* It has a cache line to itself, or each turn would take its neighbours from the other threads. */
struct engine_lock_state {
    _Alignas(CACHE_LINE) _Atomic int held; /* a futex */
    _Atomic bool
        has_sleepers; /* set by each thread that goes to sleep, cleared when all are woken */
};

extern struct engine_lock_state engine_lock_state;

/* Set while this thread holds it or waits for it, for a signal handler to see. */
extern PER_THREAD bool engine_lock_is_mine;

void engine_wait_for_lock(void);
void engine_wake_sleepers(void);

static inline void engine_lock(void)
{
    engine_lock_is_mine = true;
    if (UNLIKELY(atomic_exchange_explicit(&engine_lock_state.held, 1, memory_order_acquire)))
        engine_wait_for_lock();
}

/* For a thread that may have been interrupted inside malloc, whose lock the holder may be waiting
 * for. Gives up after about a quarter of a second. */
bool engine_try_lock(void);

static inline void engine_unlock(void)
{
    atomic_store_explicit(&engine_lock_state.held, 0, memory_order_release);
    engine_lock_is_mine = false;
    if (UNLIKELY(atomic_load_explicit(&engine_lock_state.has_sleepers, memory_order_relaxed)))
        engine_wake_sleepers();
}

/* For a holder with long work to do: if any thread sleeps on the lock, lets go of it for a moment.
 */
void engine_give_way(void);
