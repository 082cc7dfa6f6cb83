/* The engine lock, on the model. It is usually held for tens of nanoseconds, and never across a
 * driver call, so a waiter spins at first. If the hold goes on, the waiter sleeps. Nothing here is
 * a cancellation point, or changes errno.
 *
 * It has two halves, so that the program can add to the backlog while the clerk applies it. The
 * front half is enough to add a call, and the back half to apply one. Without a clerk, the front
 * half is the whole lock. */
#pragma once

#include "src/support/common.h"

#include <stdatomic.h>
#include <stdbool.h>

struct half_lock {
    _Atomic int held; /* a futex */
    _Atomic bool
        has_sleepers; /* set by each thread that goes to sleep, cleared when all are woken */
};

/* Each half has a cache line to itself, or it would take its neighbours from the other threads. */
struct engine_lock_state {
    _Alignas(CACHE_LINE) struct half_lock front;
    bool has_clerk; /* changes under the front half alone */
    /* Numbers the turns and routine calls, so it tells which of two was submitted first. It is here
     * because nearly every holder of the front half writes it. */
    uint64_t serial;
    _Alignas(CACHE_LINE) struct half_lock back;
};

extern struct engine_lock_state engine_lock_state;

/* Set while this thread holds the front half or waits for it, for a signal handler to see. */
extern PER_THREAD bool engine_lock_is_mine;

void half_lock_wait(struct half_lock *half);
void half_lock_wake(struct half_lock *half);

static inline bool half_lock_try(struct half_lock *half)
{
    return !atomic_exchange_explicit(&half->held, 1, memory_order_acquire);
}

static inline void half_lock_release(struct half_lock *half)
{
    atomic_store_explicit(&half->held, 0, memory_order_release);
    if (UNLIKELY(atomic_load_explicit(&half->has_sleepers, memory_order_relaxed)))
        half_lock_wake(half);
}

static inline void engine_lock_front(void)
{
    engine_lock_is_mine = true;
    if (UNLIKELY(!half_lock_try(&engine_lock_state.front)))
        half_lock_wait(&engine_lock_state.front);
}

static inline void engine_unlock_front(void)
{
    half_lock_release(&engine_lock_state.front);
    engine_lock_is_mine = false;
}

static inline void engine_lock(void)
{
    engine_lock_front();
    if (UNLIKELY(engine_lock_state.has_clerk))
        half_lock_wait(&engine_lock_state.back);
}

static inline void engine_unlock(void)
{
    if (UNLIKELY(engine_lock_state.has_clerk))
        half_lock_release(&engine_lock_state.back);
    engine_unlock_front();
}

/* The serial that was given out last. */
static inline uint64_t last_serial(void)
{
    return engine_lock_state.serial;
}

static inline uint64_t next_serial(void)
{
    return ++engine_lock_state.serial;
}

/* For --guard, which has no clerk. The thread may have been interrupted inside malloc, whose lock
 * the holder may be waiting for. Gives up after about a quarter of a second. */
bool engine_try_lock(void);

/* For a holder with long work to do: if any thread sleeps on the lock, lets go of it for a moment.
 */
void engine_give_way(void);

/* In a forked child, which has no other thread: frees the lock. Returns whether it was held. */
bool engine_break_lock(void);
