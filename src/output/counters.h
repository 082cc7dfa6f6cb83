/* What the summary counts. Each thread adds to a block of its own, so counting is contention-free.
 */
#pragma once

#include "src/finding/counter.h"
#include "src/support/common.h"

#include <stdatomic.h>
#include <stdint.h>

/* After the named counters comes one per hooked function: COUNTER_COUNT + its row. */
enum { COUNTER_SLOTS = 1024 };

extern PER_THREAD _Atomic uint64_t *counter_block;

/* The first count on a thread. */
void counter_add_slowly(unsigned counter, uint64_t amount);

/* `block` is this thread's. Returns its new count. */
static inline uint64_t counter_add_to(_Atomic uint64_t *block, unsigned counter, uint64_t amount)
{
    _Atomic uint64_t *slot = &block[counter];
    uint64_t count = atomic_load_explicit(slot, memory_order_relaxed) + amount;
    atomic_store_explicit(slot, count, memory_order_relaxed);
    return count;
}

/* Returns this thread's new count, or `amount` for its very first. */
static inline uint64_t counter_add(unsigned counter, uint64_t amount)
{
    if (LIKELY(counter_block))
        return counter_add_to(counter_block, counter, amount);
    counter_add_slowly(counter, amount);
    return amount;
}

/* The sum over all threads, past and present. Takes no lock. */
uint64_t counter_total(unsigned counter);

/* For a forked child, which starts from zero. */
void counters_reset(void);
