#include "interpose/process/exit.h"

#include "interpose/entry/entry.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/unchecked.h"
#include "interpose/process/settings.h"
#include "interpose/process/start.h"
#include "src/engine/engine.h"
#include "src/report/report.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether --require-cuda fails a process that made no call. */
static bool missed_required_cuda(struct options *options)
{
    /* A process without CUDA stays silent about bad options, unless they may hide this one. */
    const char *text = settings_text(SETTINGS_OF_PROCESS);
    struct text error = {0};
    if (!text)
        return false;
    if (!settings_read(options, SETTINGS_OF_PROCESS, &error) && strcasestr(text, "require"))
        settings_refuse(&error);
    if (!options->require_cuda || options->keep_status)
        return false;
    dprintf(STDERR_FILENO, "==%d== streamsan: no CUDA call was seen, and require_cuda is set\n",
            getpid());
    return true;
}

/* A signal is blocked while its handler runs, and a handler must not wait for a lock. */
static bool may_be_in_signal_handler(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 || !sigisemptyset(&blocked);
}

/* The status to exit with. A program's own failure is kept. */
static int conclude(int status, bool abrupt)
{
    if (!checker.started || getpid() != checker.process)
        return status;
    struct entry entry = checker_enter();
    if (!abrupt || !(this_thread.in_driver || may_be_in_signal_handler())) {
        engine_finish();
        if (checker.intrusive)
            intrusive_finish();
        unchecked_write_notes();
    }
    unchecked_count_calls();
    bool fails = report_finish(abrupt);
    if (checker.options.keep_status && report_reaches_launcher())
        fails = false;
    checker_leave(entry);
    return fails && (status & 0xff) == 0 ? checker.options.error_exitcode : status;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    static struct options options;
    int final_status = status;
    struct entry entry = checker_enter();
    if (unchecked_cuda_was_used())
        checker_ensure_started();
    checker_leave(entry);
    if (checker.started)
        final_status = conclude(status, false);
    else if (missed_required_cuda(&options) && (status & 0xff) == 0)
        final_status = options.error_exitcode;
    /* glibc lets a handler call exit again: the other handlers still run, and stdio is flushed. */
    if (final_status != status)
        exit(final_status);
}

/* Python's worker processes, among others, leave this way. */
EXPORT void _exit(int status)
{
    loader_next()->exit(conclude(status, true));
    __builtin_unreachable();
}

EXPORT void _Exit(int status) __attribute__((alias("_exit"), noreturn, nothrow, leaf));

EXPORT void quick_exit(int status)
{
    loader_next()->quick_exit(conclude(status, true));
    __builtin_unreachable();
}

/* Handlers run last to first. Ours is registered before main starts, so it runs after the
 * program's own, and after every library's destructors. */
void exit_watch(void)
{
    on_exit(at_exit, NULL);
}
