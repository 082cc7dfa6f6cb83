#include "src/engine/clerk.h"

#include "src/engine/catching_up.h"
#include "src/engine/turn.h"
#include "src/support/roomy_stack.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

/* The clerk wakes by itself, since to wake it would cost the program a system call. What it has not
 * applied yet is left to the program's next turn, so its naps are short. */
static const struct timespec nap = {.tv_nsec = 300000};
enum { MOST_IDLE_NAPS = 128 };

/* Returns whether there was a clerk before. */
static bool set_has_clerk(bool has_clerk)
{
    engine_lock_front();
    bool had_clerk = engine_lock_state.has_clerk;
    engine_lock_state.has_clerk = has_clerk;
    engine_unlock_front();
    return had_clerk;
}

/* Returns whether it applied any call. */
static bool look_for_work(void)
{
    if (!half_lock_try(&engine_lock_state.back))
        return false;
    bool worked = catch_up_quietly();
    half_lock_release(&engine_lock_state.back);
    return worked;
}

static void *run_clerk(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "streamsan");
    for (int idle = 0; idle < MOST_IDLE_NAPS; idle = look_for_work() ? 0 : idle + 1)
        nanosleep(&nap, NULL);
    set_has_clerk(false);
    return NULL;
}

/* A new thread may use the CPUs that its maker may. */
static bool has_spare_cpu(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 1;
}

/* A new thread also has its maker's signal mask. The clerk must take none of the program's signals.
 */
static void make_thread(void *unused)
{
    (void)unused;
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, run_clerk, NULL) == 0)
        pthread_detach(thread);
    else
        set_has_clerk(false);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void clerk_start(void)
{
    if (engine.backend->allows_clerk && has_spare_cpu() && !set_has_clerk(true))
        run_with_roomy_stack(make_thread, NULL);
}
