#include "interpose/intrusive/guard/faults.h"

#include "interpose/intrusive/guard/guardable.h"
#include "interpose/intrusive/guard/rebind.h"
#include "interpose/intrusive/guard/signals.h"
#include "interpose/intrusive/guard/touches.h"
#include "src/support/common.h"

#include <errno.h>
#include <sys/mman.h>

/* An instruction may have two operands, each across the end of a page. */
enum { STEP_PAGES = 4 };

/* A step opens the pages, lets one instruction run, and closes them again at the trap. No other
 * signal's handler may run in between, except for what the instruction itself raises. */
#define STEP_MASK                                                                                  \
    (~(MASK_OF(SIGSEGV) | MASK_OF(SIGTRAP) | MASK_OF(SIGBUS) | MASK_OF(SIGFPE) | MASK_OF(SIGILL)))

static PER_THREAD struct step {
    uintptr_t addresses[STEP_PAGES];
    uint8_t holds[STEP_PAGES]; /* enum hold */
    uint8_t count;
    signal_mask mask; /* the program's, while `count` is not 0 */
} step;

/* The fault that this thread last tried again, although no guard explained it. */
static PER_THREAD struct {
    uintptr_t address;
    uint64_t openings;
} retried;

static volatile char *_Atomic trial_page;

static void release_step(void)
{
    while (step.count) {
        step.count--;
        pages_release(byte_at(step.addresses[step.count]), step.holds[step.count]);
    }
}

static bool is_in_step(const ucontext_t *context)
{
    return step.count && cpu_is_stepping(context);
}

static void begin_step(ucontext_t *context, uintptr_t address, enum hold hold)
{
    if (!is_in_step(context)) {
        release_step(); /* a handler of SIGBUS may have jumped out of one */
        step.mask = mask_in(&context->uc_sigmask);
    }
    if (step.count == STEP_PAGES) {
        pages_abandon(byte_at(address));
        return;
    }
    pages_hold(byte_at(address), hold);
    step.addresses[step.count] = address;
    step.holds[step.count++] = (uint8_t)hold;
    mask_put(&context->uc_sigmask, STEP_MASK);
    cpu_set_stepping(context, true);
}

static void end_step(ucontext_t *context)
{
    release_step();
    mask_put(&context->uc_sigmask, step.mask);
    cpu_set_stepping(context, false);
}

static void meet_guard(ucontext_t *context, uintptr_t address)
{
    struct host_touch touch = cpu_touch(context, address);
    bool in_libc = rebind_is_libc_code(cpu_registers(context).instruction);
    touch.may_overread &= in_libc;
    enum touch_outcome outcome = touches_judge_fault(
        touch, context, is_in_step(context) ? step.mask : mask_in(&context->uc_sigmask));
    uint64_t openings;
    if (!pages_forbid(address, touch.writes, &openings))
        return;
    if (in_libc && touch.is_atomic)
        /* A mutex or a semaphore. libc ends the process if its futex call fails. */
        pages_hold(byte_at(address), HOLD_FOR_GOOD);
    else if (touch.bytes.end - touch.bytes.start > 1)
        /* A repeated instruction would trap after every byte. */
        pages_abandon(touch.bytes);
    else if (outcome == TOUCH_FOLLOWED || pages_afford_step(address))
        begin_step(context, address, outcome == TOUCH_HARMLESS ? HOLD_WRITABLE : HOLD_JUDGED);
}

/* Another thread may have lowered the guard since the fault. Only a fault that comes again, with no
 * page opened in between, is the program's own. */
static bool deserves_retry(uintptr_t address, uint64_t openings)
{
    bool again = retried.address == address && retried.openings == openings;
    retried.address = again ? 0 : address;
    retried.openings = openings;
    return !again;
}

/* Returns whether the instruction may run again. */
static bool handle_fault(ucontext_t *context, uintptr_t address)
{
    enum fault_cause cause = cpu_fault_cause(context);
    uint64_t openings;
    if (address && address == (uintptr_t)trial_page) {
        begin_step(context, address, HOLD_JUDGED);
        return true;
    }
    if (cause == FAULT_EXECUTE || !guardable_is_possible(byte_at(address)))
        return false;
    if (!pages_forbid(address, cause == FAULT_WRITE, &openings))
        return deserves_retry(address, openings);
    if (touches_are_own())
        pages_suspend(address, cause == FAULT_WRITE ? HOLD_WRITABLE : HOLD_READABLE);
    else
        meet_guard(context, address);
    return true;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    bool handled = info->si_code > 0 && handle_fault(context, (uintptr_t)info->si_addr);
    if (!handled && is_in_step(context))
        end_step(context);
    errno = saved_errno;
    if (!handled)
        signals_pass_on(signal, info, context);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    bool handled = is_in_step(context);
    if (handled)
        end_step(context);
    errno = saved_errno;
    if (!handled || info->si_code <= 0)
        signals_pass_on(signal, info, context);
}

bool faults_start(void)
{
    signals_take_over(on_fault, on_trap);
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return false;
    trial_page = page;
    signal_mask mask = mask_exchange(STEP_MASK);
    pages_raise(byte_at((uintptr_t)page), true, false);
    *trial_page = 1;
    atomic_signal_fence(memory_order_seq_cst);
    bool stepped = !step.count;
    release_step();
    pages_lower(byte_at((uintptr_t)page), true);
    mask_exchange(mask);
    trial_page = NULL;
    munmap(page, PAGE_BYTES);
    return stepped;
}
