#include "interpose/process/start.h"

#include "interpose/driver/backend.h"
#include "interpose/entry/entry.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/loader.h"
#include "interpose/process/exit.h"
#include "interpose/process/fork.h"
#include "interpose/process/settings.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/note.h"
#include "src/policy/policy.h"
#include "src/report/report.h"
#include "src/support/dlerror_guard.h"

#include <pthread.h>

static const char *function_name(unsigned row)
{
    return row < ROW_COUNT && rows[row].library == LIBRARY_DRIVER ? rows[row].symbol : NULL;
}

/* All that a process without CUDA pays for. Another library's constructor may call CUDA before
 * this one has run, so start_once calls it too. */
__attribute__((constructor)) static void prepare(void)
{
    static atomic_flag prepared = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&prepared))
        return;
    struct entry entry = checker_enter();
    loader_next();
    settings_keep();
    exit_watch();
    checker_leave(entry);
}

static void start_once(void)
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

    checker.process = getpid();
    policy_start(options);
    backend.describe_launch = translate_launch_arguments;
    checker.intrusive = intrusive_start(options, &backend);
    checker.needs_operations = checker.intrusive || (options->checks & ~(1U << KIND_WRONG_STREAM));
    engine_start(options, &backend);
    fork_watch();
    atomic_store_explicit(&checker.started, true, memory_order_release);
}

void checker_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    dlerror_guard_begin();
    pthread_once(&once, start_once);
    dlerror_guard_end();
}
