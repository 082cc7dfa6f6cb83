/* What the calls in streamsan.h reach. */
#include "interpose/driver/driver.h"
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/hooks/test_runner.h"
#include "interpose/translate/submit.h"
#include "src/policy/policy.h"
#include "src/report/report.h"
#include "streamsan.h"

/* These two may write a note. Their counterparts only store to the thread's own variables. */
static void expect_pop(void)
{
    struct entry entry = checker_enter();
    policy_expect_pop();
    checker_leave(entry);
}

static void ignore_end(void)
{
    struct entry entry = checker_enter();
    policy_ignore_end();
    checker_leave(entry);
}

static size_t error_count(void)
{
    return checker.started ? report_error_count() : 0;
}

static void pool_news(enum op_type type, const char *api, const void *pointer, size_t size,
                      handle stream)
{
    /* Before any CUDA call there is no memory to divide up. */
    if (!checker.started || !checker.needs_operations || this_thread.in_driver ||
        this_thread.in_checker)
        return;
    struct entry entry = checker_enter();
    operation_submit(&(struct operation){
        .type = type,
        .flags = policy_ignoring() ? OP_IGNORED : 0U,
        .site = {.api = api, .thread = this_thread_id()},
        .context = this_thread.in_host_function ? 0 : driver_current_context(),
        .stream = stream,
        .address = (uintptr_t)pointer,
        .size = size,
        .allocator = ALLOCATOR_USER,
    });
    checker_leave(entry);
}

static void pool_alloc(const void *pointer, size_t size, void *stream, int per_thread)
{
    pool_news(OP_ALLOC, "streamsan_pool_alloc", pointer, size,
              policy_stream_named(stream, per_thread));
}

static void pool_free(const void *pointer, size_t size, void *stream, int per_thread)
{
    pool_news(OP_FREE, "streamsan_pool_free", pointer, size,
              policy_stream_named(stream, per_thread));
}

EXPORT const struct streamsan_interface streamsan_interface_v1 = {
    .size = sizeof(struct streamsan_interface),
    .expect_push = policy_expect_push,
    .expect_pop = expect_pop,
    .ignore_begin = policy_ignore_begin,
    .ignore_end = ignore_end,
    .error_count = error_count,
    .pool_alloc = pool_alloc,
    .pool_free = pool_free,
    .set_policy = policy_set_custom,
    .open_inbox = test_runner_open_inbox,
    .set_expect = test_runner_set_expect,
    .wait_for_devices = test_runner_wait_for_devices,
    .report_held_back = test_runner_report_held_back,
};
