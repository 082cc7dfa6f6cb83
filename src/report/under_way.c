#include "src/report/under_way.h"

#include "src/support/common.h"

#include <stdatomic.h>
#include <time.h>

enum { AWAIT_MS = 10000, AWAIT_FURTHER_MS = 200 };

static _Atomic int of_all_threads;
static PER_THREAD int of_this_thread;

void under_way_begin(void)
{
    of_this_thread++;
    of_all_threads++;
}

void under_way_end(void)
{
    if (!of_this_thread)
        return;
    of_all_threads--;
    of_this_thread--;
}

void under_way_disown(void)
{
    while (of_this_thread)
        under_way_end();
}

bool under_way_any(void)
{
    return of_all_threads > 0;
}

void under_way_await(uint64_t (*error_count)(void))
{
    for (int waited = 0; under_way_any() && waited < (error_count() ? AWAIT_FURTHER_MS : AWAIT_MS);
         waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void under_way_reset(void)
{
    of_all_threads = of_this_thread;
}
