#include "interpose/process/watchdog.h"

#include "interpose/entry/thread.h"
#include "interpose/intrusive/guard/signals.h"
#include "src/support/roomy_stack.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

/* Reading symbols may take long, so a stall is a run of ticks in which the thread did not compute.
 */
enum { TICK_NS = 150000000, STALL_TICKS = 10, IDLE_TICK_NS = 500000 };

/* The timer's signal is the first, which a shelter lets in. */
static const int watched[] = {SIGABRT, SIGSEGV, SIGBUS};

static struct {
    _Atomic int thread; /* the watched one, or 0 */
    void (*function)(void *);
    void *argument;
    bool finished;
    sigjmp_buf way_out;
    struct sigaction programs[COUNT_OF(watched)];
    int64_t computed_ns;
    int idle_ticks;
} watch;

static bool has_stalled(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    int64_t computed_ns = now.tv_sec * 1000000000 + now.tv_nsec;
    watch.idle_ticks = computed_ns - watch.computed_ns < IDLE_TICK_NS ? watch.idle_ticks + 1 : 0;
    watch.computed_ns = computed_ns;
    return watch.idle_ticks >= STALL_TICKS;
}

/* Another thread's signal is the program's. A fault comes again by itself. */
static void hand_back(int signal, const siginfo_t *info)
{
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i] == signal)
            signals_change_action(signal, &watch.programs[i], NULL);
    if (info->si_code <= 0)
        (void)raise(signal);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (this_thread_id() != watch.thread)
        hand_back(signal, info);
    else if (info->si_code != SI_TIMER || has_stalled())
        siglongjmp(watch.way_out, 1);
}

/* Not through libc, whose timers allocate, and are in librt before glibc 2.34. Gives -1 on failure.
 */
static int start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = watched[0]};
    event._sigev_un._tid = watch.thread;
    int timer = -1;
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0)
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){{0, TICK_NS}, {0, TICK_NS}},
                NULL);
    return timer;
}

static void run_watched(void *unused)
{
    (void)unused;
    const struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t needed, programs_mask;
    sigemptyset(&needed);
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        signals_change_action(watched[i], &ours, &watch.programs[i]);
        sigaddset(&needed, watched[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &needed, &programs_mask);
    const int timer = start_timer();
    if (!sigsetjmp(watch.way_out, true)) {
        watch.function(watch.argument);
        watch.finished = true;
    }
    syscall(SYS_timer_delete, timer);
    pthread_sigmask(SIG_SETMASK, &programs_mask, NULL);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        signals_change_action(watched[i], &watch.programs[i], NULL);
}

bool watchdog_run(void (*function)(void *), void *argument)
{
    /* Two threads may end the process at once. The first has a watchdog, so the wait is short. */
    const int self = this_thread_id();
    for (int other = 0; !atomic_compare_exchange_strong(&watch.thread, &other, self); other = 0) {
        if (other == self)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    watch.function = function;
    watch.argument = argument;
    watch.finished = false;
    watch.idle_ticks = 0;
    run_on_own_stack(run_watched, NULL);
    bool finished = watch.finished;
    watch.thread = 0;
    return finished;
}
