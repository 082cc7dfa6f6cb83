#include "interpose/process/watchdog.h"

#include "interpose/entry/thread.h"
#include "interpose/intrusive/guard/signals.h"
#include "src/support/roomy_stack.h"

#include <sched.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <time.h>

/* A heap that was interrupted in the middle of a change could also make malloc loop for ever. */
enum { MOST_TICKS = 600 };
enum { TICK_US = 100000, STALL_TICKS = 15, IDLE_TICK_US = TICK_US / 4 };

/* The timer's signal is the first, which a shelter lets in. */
static const int watched[] = {SIGABRT, SIGSEGV, SIGBUS};

/* Ours are installed while any thread is watched. */
static struct {
    atomic_flag changing;
    int watches;
    _Atomic size_t replaced;
    struct sigaction programs[COUNT_OF(watched)];
} handlers;

struct watch {
    void (*function)(void *);
    void *argument;
    volatile bool finished;
    sigjmp_buf way_out;
    struct rusage usage; /* at the last tick */
    int ticks, idle_ticks;
};

static PER_THREAD struct watch *volatile this_watch;

static long computed_us(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 + usage->ru_utime.tv_usec +
           usage->ru_stime.tv_usec;
}

/* Reading symbols may take long, above all on a busy machine or a slow disk. So a stall is a run of
 * ticks in which the thread chose to sleep, for no disk, and hardly computed. */
static bool has_stalled(struct watch *watch)
{
    struct rusage before = watch->usage, *now = &watch->usage;
    getrusage(RUSAGE_THREAD, now);
    bool idle = now->ru_nvcsw > before.ru_nvcsw && now->ru_majflt == before.ru_majflt &&
                computed_us(now) - computed_us(&before) < IDLE_TICK_US;
    watch->idle_ticks = idle ? watch->idle_ticks + 1 : 0;
    return watch->idle_ticks >= STALL_TICKS || ++watch->ticks >= MOST_TICKS;
}

/* Another thread's signal is the program's. A fault comes again by itself. */
static void hand_back(int signal, const siginfo_t *info)
{
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i] == signal)
            signals_change_action(signal, &handlers.programs[i], NULL);
    if (info->si_code <= 0)
        (void)raise(signal);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    struct watch *watch = this_watch;
    if (watch && (info->si_code != SI_TIMER || has_stalled(watch)))
        siglongjmp(watch->way_out, 1);
    if (!watch && info->si_code != SI_TIMER)
        hand_back(signal, info);
}

static void install_handlers(void)
{
    const struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        signals_change_action(watched[i], NULL, &handlers.programs[i]);
        handlers.replaced++;
        signals_change_action(watched[i], &ours, NULL);
    }
}

static void restore_handlers(void)
{
    for (size_t i = handlers.replaced; i--; handlers.replaced = i)
        signals_change_action(watched[i], &handlers.programs[i], NULL);
}

static void count_watches(int change)
{
    while (atomic_flag_test_and_set(&handlers.changing))
        sched_yield();
    if (!handlers.watches)
        install_handlers();
    handlers.watches += change;
    if (!handlers.watches)
        restore_handlers();
    atomic_flag_clear(&handlers.changing);
}

/* Not through libc, whose timers allocate, and are in librt before glibc 2.34. Gives -1 on failure.
 */
static int start_timer(void)
{
    const struct timespec tick = {.tv_nsec = TICK_US * 1000L};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = watched[0]};
    event._sigev_un._tid = this_thread_id();
    int timer = -1;
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0)
        syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){tick, tick}, NULL);
    return timer;
}

static void run_watched(void *argument)
{
    struct watch *const watch = argument, *const outer = this_watch;
    sigset_t needed, programs_mask;
    sigemptyset(&needed);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&needed, watched[i]);
    count_watches(1);
    pthread_sigmask(SIG_UNBLOCK, &needed, &programs_mask);
    const int timer = start_timer();
    if (!sigsetjmp(watch->way_out, true)) {
        this_watch = watch;
        watch->function(watch->argument);
        watch->finished = true;
    }
    this_watch = outer;
    syscall(SYS_timer_delete, timer);
    pthread_sigmask(SIG_SETMASK, &programs_mask, NULL);
    count_watches(-1);
}

bool watchdog_run(void (*function)(void *), void *argument)
{
    struct watch watch = {.function = function, .argument = argument};
    run_on_own_stack(run_watched, &watch);
    return watch.finished;
}

void watchdog_in_child(void)
{
    restore_handlers();
    handlers.watches = 0;
    atomic_flag_clear(&handlers.changing);
}
