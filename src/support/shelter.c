#include "src/support/shelter.h"

#include "src/support/common.h"
#include "src/support/roomy_stack.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(signal) ((uint64_t)1 << ((signal)-1))

/* The kernel kills a thread that has blocked the signal of its own fault. */
#define FAULTS                                                                                     \
    (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS) |         \
     BIT(SIGABRT))

/* Boehm's garbage collector stops all threads with the first two, and glibc runs setuid on all
 * with the last. Both wait for this thread, which may be waiting for one that they have stopped. */
#define ROLL_CALLS (BIT(SIGPWR) | BIT(SIGXCPU) | BIT(33))

static PER_THREAD struct {
    unsigned depth;
    int cancel_state;
    uint64_t signal_mask;
} outside;

/* Not through libc, where sanitizers and --guard intercept it. */
static void set_mask(int how, uint64_t mask, uint64_t *before)
{
    syscall(SYS_rt_sigprocmask, how, &mask, before, sizeof mask);
}

void shelter_begin(void)
{
    if (!outside.depth) {
        set_mask(SIG_BLOCK, ~(FAULTS | ROLL_CALLS), &outside.signal_mask);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &outside.cancel_state);
    }
    outside.depth++;
}

void shelter_end(void)
{
    if (--outside.depth)
        return;
    pthread_setcancelstate(outside.cancel_state, NULL);
    set_mask(SIG_SETMASK, outside.signal_mask, NULL);
}

void shelter_admit_signals(void)
{
    if (outside.depth)
        set_mask(SIG_SETMASK, outside.signal_mask, NULL);
}

void run_sheltered(void (*function)(void *), void *argument)
{
    shelter_begin();
    run_with_roomy_stack(function, argument);
    shelter_end();
}
