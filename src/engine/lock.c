#include "src/engine/lock.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 200, YIELDS = 20, NAP_NANOSECONDS = 50000 };

_Alignas(64) _Atomic bool engine_locked;
PER_THREAD bool engine_lock_is_mine;

/* Yielding alone never lets a holder of lower priority run. Not through libc's nanosleep, where
 * the thread could be cancelled. */
static void back_off(unsigned tries)
{
    if (tries < SPINS) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#else
        __asm__ volatile("yield");
#endif
    } else if (tries < SPINS + YIELDS) {
        sched_yield();
    } else {
        int saved_errno = errno;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        errno = saved_errno;
    }
}

void engine_wait_for_lock(void)
{
    for (unsigned tries = 0; atomic_load_explicit(&engine_locked, memory_order_relaxed) ||
                             atomic_exchange_explicit(&engine_locked, true, memory_order_acquire);
         tries++)
        back_off(tries);
}
