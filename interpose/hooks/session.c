#include "interpose/hooks/session.h"

#include "interpose/driver/backend.h"
#include "interpose/driver/kernels.h"
#include "interpose/hooks/peer_tools.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/unchecked.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/counters.h"
#include "src/report/report.h"
#include "src/support/dlerror_guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

struct session session;

/* A vfork child shares our memory, but none of our business. */
static pid_t owner;

/* The launcher's copy comes first: a script that replaces STREAMSAN_OPTIONS overrides it. */
enum { LAUNCHER_OPTIONS, OWN_OPTIONS };
static struct {
    const char *name;
    char *at_start; /* the process may clear its environment before it uses CUDA */
} variables[] = {{"STREAMSAN_LAUNCHER_OPTIONS", NULL}, {"STREAMSAN_OPTIONS", NULL}};

/* secure_getenv gives nothing in a setuid process, whose caller must not choose its files. */
static const char *options_text(size_t variable)
{
    const char *text = secure_getenv(variables[variable].name);
    return text ? text : variables[variable].at_start;
}

static const char *function_name(unsigned row)
{
    return row < ROW_COUNT && rows[row].library == LIBRARY_DRIVER ? rows[row].symbol : NULL;
}

static void before_fork(void)
{
    peer_hide();
    witnesses_before_fork();
    engine_before_fork();
    kernels_before_fork();
    report_before_fork();
    peer_show();
}

static void after_fork(bool in_child)
{
    peer_hide();
    report_after_fork(in_child);
    kernels_after_fork();
    engine_after_fork(in_child);
    witnesses_after_fork(in_child);
    peer_show();
}

static void in_parent(void)
{
    after_fork(false);
}

static void in_child(void)
{
    owner = getpid();
    this_thread.id = 0;
    unchecked_count_calls();
    counters_reset();
    primary_contexts_forget();
    after_fork(true);
}

/* Going on with other options than the user meant would pass tests that were never checked. */
static void refuse(const struct text *error)
{
    dprintf(STDERR_FILENO, "==%d== streamsan: %s\n", getpid(), text_string(error));
    (void)fflush(NULL);
    loader_next()->exit(EXIT_USAGE);
}

/* Whether --require-cuda fails a process that made no call. */
static bool missed_required_cuda(struct options *options)
{
    /* A process without CUDA stays silent about bad options, unless they may hide this one. */
    const char *text = options_text(OWN_OPTIONS);
    struct text error = {0};
    if (!text)
        return false;
    options_set_defaults(options);
    if (!options_parse(options, text, &error) && strcasestr(text, "require"))
        refuse(&error);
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
    if (!session.started || getpid() != owner)
        return status;
    peer_hide();
    if (!abrupt || !(this_thread.in_driver || may_be_in_signal_handler())) {
        this_thread.in_driver = true;
        engine_finish();
        if (session.intrusive)
            intrusive_finish();
        unchecked_write_notes();
        this_thread.in_driver = false;
    }
    unchecked_count_calls();
    bool fails = report_finish(abrupt);
    if (session.options.keep_status && report_reaches_launcher())
        fails = false;
    peer_show();
    return fails && (status & 0xff) == 0 ? session.options.error_exitcode : status;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    static struct options options;
    int final_status = status;
    if (unchecked_cuda_was_used())
        session_ensure();
    if (session.started)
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
__attribute__((constructor)) static void prepare(void)
{
    static atomic_flag prepared = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&prepared))
        return;
    int saved_errno = errno;
    loader_next();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (options_text(i))
            variables[i].at_start = strdup(options_text(i));
    on_exit(at_exit, NULL);
    errno = saved_errno;
}

static void start_once(void)
{
    struct options *options = &session.options;
    struct text error = {0};
    prepare();
    options_set_defaults(options);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (!options_parse(options, options_text(i), &error))
            refuse(&error);
    if (policy_is_custom() && !options_given(options, OPTION_fail_on))
        options->fail_on = FAIL_ON_NEVER;
    if (!report_start(options, function_name, &error))
        refuse(&error);

    owner = getpid();
    session.intrusive = options->shake || options->blame || options->exact;
    session.needs_operations = session.intrusive || (options->checks & ~(1U << KIND_WRONG_STREAM));
    policy_start(options);
    if (session.intrusive)
        intrusive_start(options, &backend);
    engine_start(options, &backend);
    pthread_atfork(before_fork, in_parent, in_child);
    atomic_store_explicit(&session.started, true, memory_order_release);
}

void session_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    bool in_driver = this_thread.in_driver;
    this_thread.in_driver = true; /* a tool that we start may call CUDA */
    dlerror_guard_begin();
    pthread_once(&once, start_once);
    dlerror_guard_end();
    this_thread.in_driver = in_driver;
    errno = saved_errno;
}
