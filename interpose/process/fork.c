/* The usual way to survive fork is to hold every lock across it. That deadlocks if fork is called
 * from a signal handler that interrupted the checker, or if another library's fork handler waits
 * for a thread that is making a CUDA call. So the child instead looks whether a lock was held. If
 * so, what it guards may be half changed, and the child goes unchecked. Little is lost: a thread
 * was using CUDA, and CUDA does not work in the child of a process that has used it. */
#include "interpose/process/fork.h"

#include "interpose/driver/kernels.h"
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/intrusive/guard/guard.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/loader.h"
#include "interpose/process/watchdog.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/counters.h"
#include "src/output/locks.h"
#include "src/output/output.h"
#include "src/policy/policy.h"
#include "src/report/report.h"
#include "src/support/shelter.h"

#include <malloc.h>
#include <pthread.h>

static bool lock_was_held;

/* The one exception: its holder may be in dl_iterate_phdr, whose lock glibc would leave held in the
 * child, for the program's next dlopen to hang on. */
static void before_fork(void)
{
    struct entry entry = checker_enter();
    report_lock(LOCK_MODULES);
    checker_leave(entry);
}

static void in_parent(void)
{
    struct entry entry = checker_enter();
    report_unlock(LOCK_MODULES);
    checker_leave(entry);
}

static void leave_parent(void)
{
    shelter_begin();
    checker.started = false;
    checker.inherited = true;
    checker.once = (pthread_once_t)PTHREAD_ONCE_INIT;
    lock_was_held |= !engine_leave_parent();
    counters_reset();
    output_after_fork_in_child();
    intrusive_in_child();
    shelter_end();
}

/* This may be inside a signal handler, so it does not allocate. */
static void in_child(void)
{
    struct entry entry = checker_enter();
    this_thread.id = 0;
    guard_in_child();
    watchdog_in_child();
    lock_was_held |= report_locks_break();
    if (checker.started || checker.inherited)
        leave_parent();
    checker_leave(entry);
}

/* It takes each of malloc's locks in turn, and changes nothing. */
static void probe_malloc(void *unused)
{
    (void)unused;
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* mallinfo2 needs glibc 2.33 */
    (void)mallinfo();
}

/* From glibc 2.34: fork without its locks and handlers. */
#pragma weak _Fork
pid_t _Fork(void); // NOLINT(readability-redundant-declaration)

/* fork takes malloc's locks. In a signal handler that interrupted the checker, this very thread may
 * hold one, although the program never called malloc. */
EXPORT pid_t fork(void)
{
    struct entry entry = checker_enter();
    bool would_hang = false;
    if (entry.nested && _Fork) {
        shelter_begin();
        would_hang = !watchdog_run(probe_malloc, NULL);
        shelter_end();
    }
    checker_leave(entry);
    if (!would_hang)
        return loader_next()->fork();
    pid_t child = _Fork();
    if (child == 0)
        in_child();
    return child;
}

bool fork_restart(void)
{
    if (lock_was_held || kernels_are_locked() || !mixed_defaults_restart())
        return false;
    primary_contexts_forget();
    report_restart();
    engine_restart();
    return true;
}

/* What pthread_atfork calls, with the calling library as the owner. exit drops a library's
 * handlers, even between the steps of another thread's fork, so ours have no owner. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *owner);

void fork_watch(void)
{
    __register_atfork(before_fork, in_parent, in_child, NULL);
}
