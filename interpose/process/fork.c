#include "interpose/process/fork.h"

#include "interpose/driver/kernels.h"
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/unchecked.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/counters.h"
#include "src/policy/policy.h"
#include "src/report/report.h"

#include <pthread.h>

static void before_fork(void)
{
    struct entry entry = checker_enter();
    mixed_defaults_before_fork();
    engine_before_fork();
    kernels_before_fork();
    report_before_fork();
    checker_leave(entry);
}

static void forget_parent(void)
{
    checker.process = getpid();
    this_thread.id = 0;
    unchecked_count_calls();
    counters_reset();
    primary_contexts_forget();
    intrusive_in_child();
}

static void after_fork(bool in_child)
{
    struct entry entry = checker_enter();
    if (in_child)
        forget_parent();
    report_after_fork(in_child);
    kernels_after_fork();
    engine_after_fork(in_child);
    mixed_defaults_after_fork(in_child);
    checker_leave(entry);
}

static void in_parent(void)
{
    after_fork(false);
}

static void in_child(void)
{
    after_fork(true);
}

void fork_watch(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
