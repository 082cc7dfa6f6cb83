/* What the calls in streamsan.h reach. */
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/hooks/test_runner.h"
#include "interpose/pools/news.h"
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

static void annotate(enum op_type type, const char *api, const void *pointer, size_t size,
                     handle stream)
{
    pool_tell(&(struct block_news){type, api, POOL_ANNOTATED, pointer, size, .stream = stream});
}

static void pool_alloc(const void *pointer, size_t size, void *stream, int per_thread)
{
    annotate(OP_ALLOC, "streamsan_pool_alloc", pointer, size,
             policy_stream_named(stream, per_thread));
}

static void pool_free(const void *pointer, size_t size, void *stream, int per_thread)
{
    annotate(OP_FREE, "streamsan_pool_free", pointer, size,
             policy_stream_named(stream, per_thread));
}

static void cache_alloc(const void *pointer, size_t size)
{
    pool_tell_cached(OP_ALLOC, "a pool's allocation", POOL_CACHE, pointer, size);
}

static void cache_free(const void *pointer)
{
    pool_tell_cached(OP_FREE, "a pool's free", POOL_CACHE, pointer, 0);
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
    .cache_alloc = cache_alloc,
    .cache_free = cache_free,
};
