#include "src/output/locks.h"

#include <pthread.h>

static pthread_mutex_t locks[LOCK_COUNT] = {[0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};

void report_lock(enum report_lock lock)
{
    pthread_mutex_lock(&locks[lock]);
}

void report_unlock(enum report_lock lock)
{
    pthread_mutex_unlock(&locks[lock]);
}
