#include "interpose/intrusive/guard/signals.h"

#include "interpose/intrusive/guard/lock.h"
#include "interpose/intrusive/guard/rebind.h"
#include "src/support/common.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/select.h>

/* The kernel kills a thread that faults while SIGSEGV is blocked. So where the program blocks it,
 * we block a signal that Linux never sends. The kernel then carries that bit through handlers,
 * siglongjmp and new threads just as it would have carried the real one. */
#define PROXY SIGSTKFLT

struct shared_signal {
    fault_catcher *ours; /* NULL until signals_take_over */
    struct sigaction programs;
};

static struct shared_signal fault, trap;
static atomic_bool locked; /* for those two */
static pid_t process;      /* a vfork child shares our memory, but has actions of its own */

static struct {
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    sighandler_t (*signal)(int, sighandler_t);
    sighandler_t (*sysv_signal)(int, sighandler_t);
    int (*pthread_sigmask)(int, const sigset_t *, sigset_t *);
    int (*sigprocmask)(int, const sigset_t *, sigset_t *);
    int (*pthread_attr_setsigmask_np)(pthread_attr_t *, const sigset_t *);
    int (*sigsuspend)(const sigset_t *);
    int (*ppoll)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);
    int (*pselect)(int, fd_set *, fd_set *, fd_set *, const struct timespec *, const sigset_t *);
    int (*epoll_pwait)(int, struct epoll_event *, int, int, const sigset_t *);
} libc;

static signal_mask real_mask(signal_mask wanted)
{
    return (wanted & ~(MASK_OF(SIGSEGV) | MASK_OF(PROXY))) |
           (wanted & MASK_OF(SIGSEGV) ? MASK_OF(PROXY) : 0);
}

/* The proxy's own bit is lost. Nobody blocks it by name, only with all signals, such as SIGILL. */
static signal_mask apparent_mask(signal_mask real)
{
    return (real & ~MASK_OF(PROXY)) | (real & MASK_OF(PROXY) ? MASK_OF(SIGSEGV) : 0) |
           (real & MASK_OF(SIGILL) ? MASK_OF(PROXY) : 0);
}

static const sigset_t *real_set(const sigset_t *wanted, sigset_t *copy)
{
    if (wanted)
        mask_put(copy, real_mask(mask_in(wanted)));
    return wanted ? copy : NULL;
}

static int change_mask(__typeof__(libc.sigprocmask) change, int how, const sigset_t *set,
                       sigset_t *old)
{
    sigset_t copy = {0}, before;
    const sigset_t *real = real_set(set, &copy);
    if (set && how == SIG_UNBLOCK) /* libc may have blocked it past us */
        mask_put(&copy, mask_in(&copy) | (mask_in(set) & MASK_OF(SIGSEGV)));
    int result = change(how, real, &before);
    if (result == 0 && old)
        mask_put(old, apparent_mask(mask_in(&before)));
    return result;
}

static int our_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(libc.pthread_sigmask, how, set, old);
}

static int our_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(libc.sigprocmask, how, set, old);
}

static int our_pthread_attr_setsigmask_np(pthread_attr_t *attributes, const sigset_t *set)
{
    return libc.pthread_attr_setsigmask_np(attributes, real_set(set, &(sigset_t){0}));
}

static int our_sigsuspend(const sigset_t *set)
{
    return libc.sigsuspend(real_set(set, &(sigset_t){0}));
}

static int our_ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout,
                     const sigset_t *set)
{
    return libc.ppoll(files, count, timeout, real_set(set, &(sigset_t){0}));
}

static int our_pselect(int count, fd_set *readable, fd_set *writable, fd_set *failed,
                       const struct timespec *timeout, const sigset_t *set)
{
    return libc.pselect(count, readable, writable, failed, timeout, real_set(set, &(sigset_t){0}));
}

static int our_epoll_pwait(int file, struct epoll_event *events, int count, int timeout,
                           const sigset_t *set)
{
    return libc.epoll_pwait(file, events, count, timeout, real_set(set, &(sigset_t){0}));
}

static struct shared_signal *shared_signal(int signal)
{
    return signal == SIGSEGV ? &fault : signal == SIGTRAP ? &trap : NULL;
}

/* Ours runs on the stack that the program's would: after a stack overflow, only the alternate one
 * has room. */
static void install(int signal, const struct shared_signal *shared)
{
    struct sigaction action = {.sa_sigaction = shared->ours,
                               .sa_flags = SA_SIGINFO |
                                           (shared->programs.sa_flags & (SA_ONSTACK | SA_RESTART))};
    sigfillset(&action.sa_mask);
    libc.sigaction(signal, &action, NULL);
}

static int change_shared_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct shared_signal *shared = shared_signal(signal);
    struct sigaction wanted = action ? *action : (struct sigaction){0}, before;
    int result = 0;
    signal_mask mask = masked_lock(&locked);
    before = shared->programs;
    if (!shared->ours) {
        result = libc.sigaction(signal, action ? &wanted : NULL, &before);
    } else if (getpid() != process) {
        result = libc.sigaction(signal, action ? &wanted : NULL, NULL);
    } else if (action) {
        shared->programs = wanted;
        install(signal, shared);
    }
    masked_unlock(&locked, mask);
    if (old && result == 0)
        *old = before;
    return result;
}

static int our_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    if (shared_signal(signal))
        return change_shared_action(signal, action, old);
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    real_set(&wanted.sa_mask, &wanted.sa_mask);
    int result = libc.sigaction(signal, action ? &wanted : NULL, old);
    if (result == 0 && old)
        mask_put(&old->sa_mask, apparent_mask(mask_in(&old->sa_mask)));
    return result;
}

int signals_change_action(int signal, const struct sigaction *action, struct sigaction *old)
{
    return (libc.sigaction ? our_sigaction : sigaction)(signal, action, old);
}

static sighandler_t change_shared_handler(int signal, sighandler_t handler, int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    return change_shared_action(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static sighandler_t our_signal(int signal, sighandler_t handler)
{
    return shared_signal(signal) ? change_shared_handler(signal, handler, SA_RESTART)
                                 : libc.signal(signal, handler);
}

/* What signal() compiles to under strict ISO C. */
static sighandler_t our_sysv_signal(int signal, sighandler_t handler)
{
    return shared_signal(signal)
               ? change_shared_handler(signal, handler, (int)(SA_RESETHAND | SA_NODEFER))
               : libc.sysv_signal(signal, handler);
}

void signals_keep_unblocked(void)
{
#define REPLACE(name)                                                                              \
    {                                                                                              \
#name, our_##name, (void **)&libc.name                                                     \
    }
    const struct replacement replacements[] = {
        REPLACE(sigaction),   REPLACE(signal),          REPLACE(sysv_signal),
        REPLACE(sigprocmask), REPLACE(pthread_sigmask), REPLACE(pthread_attr_setsigmask_np),
        REPLACE(sigsuspend),  REPLACE(ppoll),           REPLACE(pselect),
        REPLACE(epoll_pwait),
    };
    rebind(replacements, COUNT_OF(replacements));
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (libc.sigaction(signal, NULL, &action) == 0 && sigismember(&action.sa_mask, SIGSEGV))
            our_sigaction(signal, &action, NULL);
    }
    signal_mask mask = mask_exchange(EVERY_SIGNAL);
    mask_exchange(mask & MASK_OF(SIGSEGV) ? real_mask(mask) : mask);
}

static void take_over(int signal, fault_catcher *handler)
{
    struct shared_signal *shared = shared_signal(signal);
    libc.sigaction(signal, NULL, &shared->programs);
    shared->ours = handler;
    install(signal, shared);
}

void signals_take_over(fault_catcher *on_fault, fault_catcher *on_trap)
{
    signal_mask mask = masked_lock(&locked);
    process = getpid();
    take_over(SIGSEGV, on_fault);
    take_over(SIGTRAP, on_trap);
    masked_unlock(&locked, mask);
}

static bool is_ours(int signal)
{
    struct sigaction action;
    return libc.sigaction(signal, NULL, &action) == 0 &&
           action.sa_sigaction == shared_signal(signal)->ours;
}

bool signals_are_ours(void)
{
    return is_ours(SIGSEGV) && is_ours(SIGTRAP);
}

/* The signal arrives again once our handler has returned, so a core dump shows the program's own
 * registers and fault address. */
static void die_of(int signal, siginfo_t *info)
{
    libc.sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info);
}

static struct sigaction take_programs_action(int signal)
{
    struct shared_signal *shared = shared_signal(signal);
    signal_mask mask = masked_lock(&locked);
    struct sigaction action = shared->programs;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        shared->programs.sa_handler = SIG_DFL;
    masked_unlock(&locked, mask);
    return action;
}

void signals_pass_on(int signal, siginfo_t *info, void *context)
{
    struct sigaction action = take_programs_action(signal);
    signal_mask mask = apparent_mask(mask_in(&((ucontext_t *)context)->uc_sigmask));
    /* What an instruction raised can be neither ignored nor blocked, unlike what kill sent. */
    bool forced = info->si_code > 0;
    if (action.sa_handler == SIG_IGN && !forced)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        (forced && (mask & MASK_OF(signal)))) {
        die_of(signal, info);
        return;
    }
    mask_exchange(real_mask(mask | mask_in(&action.sa_mask) |
                            (action.sa_flags & SA_NODEFER ? 0 : MASK_OF(signal))));
    /* The kernel passes all three arguments, with or without SA_SIGINFO. */
    action.sa_sigaction(signal, info, context);
}

void signals_in_child(void)
{
    locked = false;
    process = getpid();
}
