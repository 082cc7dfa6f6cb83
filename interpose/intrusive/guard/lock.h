/* A lock that signal handlers may take too. Its holder has every signal blocked, so no handler can
 * interrupt it and then wait for it. The holder must not touch the program's memory: a fault would
 * end the process. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A set of signals as the kernel keeps it. */
typedef uint64_t signal_mask;

#define MASK_OF(signal) ((signal_mask)1 << ((signal)-1))
#define EVERY_SIGNAL (~(signal_mask)0)

static inline signal_mask mask_in(const sigset_t *set)
{
    signal_mask mask;
    memcpy(&mask, set, sizeof mask);
    return mask;
}

/* Leaves the rest of the set alone: in a signal's context, that memory holds other things. */
static inline void mask_put(sigset_t *set, signal_mask mask)
{
    memcpy(set, &mask, sizeof mask);
}

/* Sets this thread's mask as it is, past libc and our replacements. Returns the old one. */
static inline signal_mask mask_exchange(signal_mask mask)
{
    signal_mask old = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

/* Returns what to pass to masked_unlock. */
static inline signal_mask masked_lock(atomic_bool *lock)
{
    enum { YIELDS = 100, NAP_NANOSECONDS = 50000 };
    signal_mask old = mask_exchange(EVERY_SIGNAL);
    for (int tries = 0; atomic_exchange_explicit(lock, true, memory_order_acquire); tries++) {
        if (tries < YIELDS)
            sched_yield();
        else /* yielding alone never lets a holder of lower priority run */
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
    return old;
}

static inline void masked_unlock(atomic_bool *lock, signal_mask old)
{
    atomic_store_explicit(lock, false, memory_order_release);
    mask_exchange(old);
}
