#include "interpose/process/exit.h"

#include "interpose/entry/entry.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/unchecked.h"
#include "interpose/process/conclusion.h"
#include "interpose/process/exec.h"
#include "interpose/process/settings.h"
#include "interpose/process/start.h"
#include "src/support/shelter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    pid_t process;
    int status;
} before_exec;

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

/* The status to exit with. A program's own failure is kept. */
static int final_status(int own, int of_findings)
{
    if (!of_findings && before_exec.status && before_exec.process == getpid())
        of_findings = before_exec.status;
    return of_findings && (own & 0xff) == 0 ? of_findings : own;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    static struct options options;
    struct entry entry = checker_enter();
    shelter_begin();
    if (!checker.inherited && unchecked_cuda_was_used())
        checker_ensure_started();
    /* A signal that comes meanwhile waits until the checks are over. If its handler calls exit, or
     * another thread does, that exit must find a handler of ours too. */
    static atomic_flag renewed = ATOMIC_FLAG_INIT;
    if (checker.started && !atomic_flag_test_and_set(&renewed))
        on_exit(at_exit, NULL);
    bool missed_cuda = !checker.started && !checker.inherited && missed_required_cuda(&options);
    shelter_end();
    checker_leave(entry);
    int final =
        final_status(status, missed_cuda ? options.error_exitcode : conclude_process(WAY_OUT_EXIT));
    /* glibc lets a handler call exit again: the other handlers still run, and stdio is flushed. */
    if (final != status)
        exit(final);
}

/* Python's worker processes, among others, leave this way. */
EXPORT void _exit(int status)
{
    loader_next()->exit(final_status(status, conclude_process(WAY_OUT_ABRUPT)));
    __builtin_unreachable();
}

EXPORT void _Exit(int status) __attribute__((alias("_exit"), noreturn, nothrow, leaf));

static void at_quick_exit_with(void *unused, int status)
{
    (void)unused;
    int final = final_status(status, conclude_process(WAY_OUT_ABRUPT));
    if (final != status)
        quick_exit(final);
}

/* What at_quick_exit calls. glibc gives these handlers the status too. */
int __cxa_at_quick_exit(void (*handler)(void *, int), void *owner);

/* Handlers run last to first. Ours are registered before main starts, so they run after the
 * program's own, and after every library's destructors. */
void exit_watch(void)
{
    on_exit(at_exit, NULL);
    __cxa_at_quick_exit(at_quick_exit_with, NULL);
}

void exit_inherit_status(void)
{
    before_exec.status = exec_inherited_status();
    before_exec.process = before_exec.status ? getpid() : 0;
}
