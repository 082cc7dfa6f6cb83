#include "src/output/locks.h"

#include <pthread.h>

/* fork holds LOCK_MODULES while other libraries' fork handlers run, and they may call CUDA. */
#define UNLOCKED                                                                                   \
    {                                                                                              \
        [LOCK_MODULES] = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP                                    \
    }

static pthread_mutex_t locks[LOCK_COUNT] = UNLOCKED;

void report_lock(enum report_lock lock)
{
    pthread_mutex_lock(&locks[lock]);
}

void report_unlock(enum report_lock lock)
{
    pthread_mutex_unlock(&locks[lock]);
}

bool report_locks_break(void)
{
    static const pthread_mutex_t unlocked[LOCK_COUNT] = UNLOCKED;
    bool held = false;
    for (enum report_lock lock = 0; lock < LOCK_COUNT; lock++) {
        if (lock != LOCK_MODULES && pthread_mutex_trylock(&locks[lock]) == 0) {
            report_unlock(lock);
            continue;
        }
        held |= lock != LOCK_MODULES;
        locks[lock] = unlocked[lock];
    }
    return held;
}
