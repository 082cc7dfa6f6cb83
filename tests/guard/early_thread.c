/* Preloaded behind the checker, so that its constructor runs first. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

__attribute__((constructor)) static void start_thread_with_signals_blocked(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&thread, NULL, sleep_on, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
