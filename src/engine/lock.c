#include "src/engine/lock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 1000 };

/* A release has no fence, which would cost every call. So it can miss a thread that is just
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

static bool wait_for_half(struct half_lock *half, uint64_t most_sleeps)
{
    for (unsigned spins = 0;
         atomic_load_explicit(&half->held, memory_order_relaxed) || !half_lock_try(half);) {
        if (spins < SPINS) {
            spins++;
            spin();
        } else if (most_sleeps--) {
            half->has_sleepers = true;
            futex(&half->held, FUTEX_WAIT_PRIVATE, 1, &longest_sleep);
        } else {
            return false;
        }
    }
    return true;
}

void half_lock_wait(struct half_lock *half)
{
    wait_for_half(half, UINT64_MAX);
}

bool engine_try_lock(void)
{
    enum { PATIENT_SLEEPS = 250 };
    engine_lock_is_mine = true;
    return engine_lock_is_mine = wait_for_half(&engine_lock_state.front, PATIENT_SLEEPS);
}

void half_lock_wake(struct half_lock *half)
{
    if (atomic_exchange(&half->has_sleepers, false))
        futex(&half->held, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

void engine_give_way(void)
{
    if (!atomic_load_explicit(&engine_lock_state.front.has_sleepers, memory_order_relaxed))
        return;
    _Atomic int never_woken = 0;
    engine_unlock();
    futex(&never_woken, FUTEX_WAIT_PRIVATE, 0, &moment);
    engine_lock();
}

bool engine_break_lock(void)
{
    bool was_held = engine_lock_state.front.held || engine_lock_state.back.held;
    engine_lock_state.front.held = engine_lock_state.back.held = 0;
    engine_lock_state.has_clerk = false;
    return was_held;
}
