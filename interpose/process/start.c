#include "interpose/process/start.h"

#include "interpose/driver/backend.h"
#include "interpose/entry/entry.h"
#include "interpose/intrusive/guard/guard.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/unknown.h"
#include "interpose/process/exit.h"
#include "interpose/process/fork.h"
#include "interpose/process/settings.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/note.h"
#include "src/policy/policy.h"
#include "src/report/report.h"
#include "src/support/dlerror_guard.h"
#include "src/support/shelter.h"

#include <pthread.h>

static const char *function_name(unsigned row)
{
    return row < ROW_COUNT && rows[row].library == LIBRARY_DRIVER ? rows[row].symbol : NULL;
}

/* All that a process without CUDA pays for. Another library's constructor may call CUDA before
 * this one has run, so start_afresh calls it too. */
__attribute__((constructor)) static void prepare(void)
{
    static atomic_flag prepared = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&prepared))
        return;
    struct entry entry = checker_enter();
    loader_next();
    settings_keep();
    exit_inherit_status();
    exit_watch();
    fork_watch();
    guard_prepare();
    checker_leave(entry);
}

static void start_afresh(void)
{
    struct options *options = &checker.options;
    struct text error = {0};
    prepare();
    if (!settings_read(options, SETTINGS_OF_LAUNCHER, &error))
        settings_refuse(&error);
    if (policy_is_custom() && !options_given(options, OPTION_fail_on))
        options->fail_on = FAIL_ON_NEVER;
    if (!report_start(options, function_name, &error))
        settings_refuse(&error);

    if (options->caution)
        report_note("%s", options->caution);

    report_on_late_failure(exit_watch);
    policy_start(options);
    backend.describe_launch = translate_launch_arguments;
    checker.intrusive = intrusive_start(options, &backend);
    checker.needs_operations = checker.intrusive || (options->checks & ~(1U << KIND_WRONG_STREAM));
    /* The intrusive modes act while calls are applied. ThreadSanitizer would watch the thread. */
    backend.allows_clerk = !checker.intrusive && !thread_sanitizer_is_present();
    engine_start(options, &backend);
    unknown_follow_imports();
}

static void start_once(void)
{
    if (!checker.inherited)
        start_afresh();
    else if (!fork_restart())
        return;
    checker.process = getpid();
    atomic_store_explicit(&checker.started, true, memory_order_release);
}

static void start_unnoticed(void *unused)
{
    (void)unused;
    dlerror_guard_begin();
    pthread_once(&checker.once, start_once);
    dlerror_guard_end();
}

bool checker_start(void)
{
    run_sheltered(start_unnoticed, NULL);
    return checker_is_started();
}
