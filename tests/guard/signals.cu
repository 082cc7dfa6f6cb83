// Programs with their own use of SIGSEGV and SIGTRAP. Those that live on then read a download too
// soon in their `bug`.
#include "tests/guard/pending.h"

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <thread>

static sigjmp_buf recovery;
static void *volatile fault_address;
static volatile int *const nowhere = reinterpret_cast<int *>(16);

static void recover(int, siginfo_t *info, void *)
{
    fault_address = info->si_addr;
    siglongjmp(recovery, 1);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags = 0)
{
    struct sigaction action = {}, seen;
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    sigfillset(&action.sa_mask);
    REQUIRE(sigaction(signal, &action, nullptr) == 0 && sigaction(signal, nullptr, &seen) == 0);
    REQUIRE(seen.sa_sigaction == handler && sigismember(&seen.sa_mask, SIGSEGV));
}

static bool faults(volatile int *word)
{
    if (sigsetjmp(recovery, 1))
        return fault_address == word;
    *word = 1;
    return false;
}

static int *beside_a_download()
{
    int *page = pinned_pages();
    download(page);
    return page + COUNT;
}

static void sees_only_its_own_faults(bool bug)
{
    int *beside = beside_a_download();
    for (int round = 0; round < 3; round++)
        REQUIRE(faults(nowhere) && !faults(beside));
    end_with_a_download(bug);
}

static void handler_set_before(bool bug)
{
    handle(SIGSEGV, recover);
    sees_only_its_own_faults(bug);
}

static void handler_set_after(bool bug)
{
    struct sigaction old;
    beside_a_download();
    REQUIRE(sigaction(SIGSEGV, nullptr, &old) == 0 && old.sa_handler == SIG_DFL);
    handle(SIGSEGV, recover);
    sees_only_its_own_faults(bug);
}

// Room for the kernel's frame and little more. The page below it shows an overflow.
static void use_small_alternate_stack()
{
    const size_t size = std::max<size_t>(getauxval(AT_MINSIGSTKSZ), PAGE) + 2048;
    char *pages = static_cast<char *>(
        mmap(nullptr, PAGE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const stack_t stack = {pages + PAGE, 0, size};
    REQUIRE(mprotect(pages, PAGE, PROT_NONE) == 0 && sigaltstack(&stack, nullptr) == 0);
}

static void handler_on_small_stack(bool bug)
{
    stack_t stack;
    use_small_alternate_stack();
    handle(SIGSEGV, recover, SA_ONSTACK);
    sees_only_its_own_faults(bug);
    REQUIRE(sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == 0);
}

static volatile int traps;

static void own_trap_handler(bool bug)
{
    handle(SIGTRAP, [](int, siginfo_t *, void *) { traps = traps + 1; });
    refill(beside_a_download(), 1);
    raise(SIGTRAP);
    REQUIRE(traps == 1);
    end_with_a_download(bug);
}

// The thread inherits its mask before the first CUDA call.
static void all_signals_blocked(bool bug)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    int *volatile beside = nullptr;
    std::thread worker([&] {
        sigset_t seen;
        while (!beside)
            usleep(100);
        refill(beside, 1);
        pthread_sigmask(SIG_BLOCK, nullptr, &seen);
        REQUIRE(sigismember(&seen, SIGSEGV) && sigismember(&seen, SIGTRAP));
    });
    beside = beside_a_download();
    worker.join();
    end_with_a_download(bug);
}

static int *volatile touched_by_handler;

static void touch_in_another_handler(bool bug)
{
    handle(SIGUSR1, [](int, siginfo_t *, void *) { refill(touched_by_handler, 1); });
    touched_by_handler = beside_a_download();
    raise(SIGUSR1);
    end_with_a_download(bug);
}

static thread_local bool waits_in_calloc;
static std::atomic<bool> is_waiting;

extern "C" void *__libc_calloc(size_t count, size_t size);

extern "C" void *calloc(size_t count, size_t size) noexcept
{
    if (waits_in_calloc)
        is_waiting = true;
    while (waits_in_calloc && is_waiting)
        usleep(100);
    return __libc_calloc(count, size);
}

// As a signal handler does that has interrupted malloc: it touches a guarded page while another
// thread, inside the checker, waits to allocate.
static void touch_while_malloc_is_locked(bool bug)
{
    int *beside = beside_a_download(), *other = pinned_pages();
    std::atomic<bool> done{false};
    std::thread submitter([&] {
        finish();
        download(beside - COUNT);
        waits_in_calloc = true;
        download(other);
        waits_in_calloc = false;
        done = true;
    });
    for (; !done; usleep(100)) {
        if (is_waiting) {
            refill(beside, 1, 1);
            is_waiting = false;
        }
    }
    submitter.join();
    end_with_a_download(bug);
}

static void handler_replaced_past_libc(bool)
{
    const unsigned long default_action[4] = {};
    beside_a_download();
    finish();
    REQUIRE(syscall(SYS_rt_sigaction, SIGSEGV, default_action, nullptr, sizeof(uint64_t)) == 0);
    refill(beside_a_download(), 1);
    std::puts("ok");
}

static void crash(bool)
{
    refill(beside_a_download(), 1);
    *nowhere = 1;
}

// One instruction reads a guarded page, and then crashes.
static void crash_within_a_step(bool)
{
    const int *from = beside_a_download();
    volatile int *to = nowhere;
    handle(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1)) {
#ifdef __x86_64__
        asm volatile("movsl" : "+S"(from), "+D"(to) : : "memory");
#endif
    }
    REQUIRE(fault_address == nowhere);
    std::signal(SIGSEGV, SIG_DFL);
    std::puts("recovered");
    std::fflush(stdout);
    *nowhere = 1;
}

static void crash_while_blocked(bool bug)
{
    sigset_t all;
    sigfillset(&all);
    handle(SIGSEGV, [](int, siginfo_t *, void *) { _exit(7); });
    sigprocmask(SIG_BLOCK, &all, nullptr);
    crash(bug);
}

// As Python's faulthandler does: say so, put the default back, and raise the signal again.
static void crash_reporter(bool bug)
{
    handle(SIGSEGV, [](int signal, siginfo_t *, void *) {
        REQUIRE(write(STDOUT_FILENO, "crashed\n", 8) == 8);
        std::signal(signal, SIG_DFL);
        raise(signal);
    });
    crash(bug);
}

static void crash_in_the_handler(bool bug)
{
    handle(SIGSEGV, [](int, siginfo_t *, void *) {
        REQUIRE(write(STDOUT_FILENO, "once\n", 5) == 5);
        *nowhere = 1;
    });
    crash(bug);
}

NOINLINE static int recurse(volatile int *outer)
{
    volatile int inner[64] = {*outer};
    return *outer < 0 ? 0 : recurse(inner) + inner[1];
}

static void stack_overflow(bool)
{
    beside_a_download();
    use_small_alternate_stack();
    handle(
        SIGSEGV, [](int, siginfo_t *, void *) { _exit(7); }, SA_ONSTACK);
    volatile int start = 0;
    recurse(&start);
}

static void killed_by_segv(bool)
{
    beside_a_download();
    kill(getpid(), SIGSEGV);
    sleep(60);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(handler_set_before),
        SCENARIO(handler_set_after),
        SCENARIO(handler_on_small_stack),
        SCENARIO(own_trap_handler),
        SCENARIO(all_signals_blocked),
        SCENARIO(touch_in_another_handler),
        SCENARIO(touch_while_malloc_is_locked),
        SCENARIO(handler_replaced_past_libc),
        SCENARIO(crash),
        SCENARIO(crash_within_a_step),
        SCENARIO(crash_while_blocked),
        SCENARIO(crash_reporter),
        SCENARIO(crash_in_the_handler),
        SCENARIO(stack_overflow),
        SCENARIO(killed_by_segv),
    };
    return run_scenario(scenarios, argc, argv);
}
