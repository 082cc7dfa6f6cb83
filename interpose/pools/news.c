#include "interpose/pools/news.h"

#include "interpose/driver/driver.h"
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "src/engine/engine.h"
#include "src/policy/policy.h"

/* Before any CUDA call there is no memory to divide up. */
static inline bool is_listening(void)
{
    return LIKELY(checker_is_started() && checker.needs_operations && !this_thread.in_driver &&
                  !this_thread.in_checker);
}

HOT_CODE void pool_tell_cached(enum op_type type, const char *api, enum pool pool,
                               const void *pointer, size_t size)
{
    if (!is_listening())
        return;
    struct entry entry = checker_enter();
    struct cache_news news = {(uintptr_t)pointer, type == OP_ALLOC ? size : 0, pool,
                              policy_ignoring()};
    engine_cache_news(type, api, this_thread_id(), &news);
    checker_leave(entry);
}

bool pool_tell(const struct block_news *news)
{
    if (!news->pointer || !is_listening()) /* a buffer that was moved from frees nothing */
        return false;
    struct entry entry = checker_enter();
    bool needs_context = news->stream && !this_thread.in_host_function;
    struct operation op;
    clear_quickly(&op, sizeof op);
    op.type = news->type;
    op.flags = news->flags | (policy_ignoring() ? OP_IGNORED : 0U);
    op.site = (struct call_site){.api = news->api, .thread = this_thread_id()};
    op.context = needs_context ? driver_current_context() : 0;
    op.stream = news->stream;
    op.address = (uintptr_t)news->pointer;
    op.size = news->size;
    op.allocator = ALLOCATOR_BLOCK;
    op.pool = news->pool;
    bool in_unseen_pool = engine_block(&op);
    checker_leave(entry);
    return in_unseen_pool;
}
