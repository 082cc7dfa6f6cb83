#include "src/engine/lock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 1000 };

/* engine_unlock has no fence, which would cost every call. So it can miss a thread that is just
 * going to sleep, and sleepers wake by themselves after this long. */
static const struct timespec longest_sleep = {.tv_nsec = 1000000};

/* Enough for a woken thread to take its turn. */
static const struct timespec moment = {.tv_nsec = 20000};

HOT_DATA struct engine_lock_state engine_lock_state;
PER_THREAD bool engine_lock_is_mine;

static void futex(_Atomic int *word, int operation, int value, const struct timespec *timeout)
{
    int saved_errno = errno;
    syscall(SYS_futex, word, operation, value, timeout);
    errno = saved_errno;
}

static void spin(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

static bool wait_for_lock(uint64_t most_sleeps)
{
    _Atomic int *held = &engine_lock_state.held;
    for (unsigned spins = 0; atomic_load_explicit(held, memory_order_relaxed) ||
                             atomic_exchange_explicit(held, 1, memory_order_acquire);) {
        if (spins < SPINS) {
            spins++;
            spin();
        } else if (most_sleeps--) {
            engine_lock_state.has_sleepers = true;
            futex(held, FUTEX_WAIT_PRIVATE, 1, &longest_sleep);
        } else {
            return false;
        }
    }
    return true;
}

void engine_wait_for_lock(void)
{
    wait_for_lock(UINT64_MAX);
}

bool engine_try_lock(void)
{
    enum { PATIENT_SLEEPS = 250 };
    engine_lock_is_mine = true;
    return engine_lock_is_mine = wait_for_lock(PATIENT_SLEEPS);
}

void engine_wake_sleepers(void)
{
    if (atomic_exchange(&engine_lock_state.has_sleepers, false))
        futex(&engine_lock_state.held, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

void engine_give_way(void)
{
    if (!atomic_load_explicit(&engine_lock_state.has_sleepers, memory_order_relaxed))
        return;
    _Atomic int never_woken = 0;
    engine_unlock();
    futex(&never_woken, FUTEX_WAIT_PRIVATE, 0, &moment);
    engine_lock();
}
