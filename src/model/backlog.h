/* Calls that have been made, but are not in the model yet: see engine/deferral.h. */
#pragma once

#include "src/model/memory/memory.h"

#include <stdatomic.h>

struct deferred_call {
    enum op_type type;     /* OP_KERNEL; or for news, OP_ALLOC or OP_FREE */
    struct milestone when; /* with no stream */
    union {
        struct cache_news news;
        struct {
            handle context, stream;
            uint64_t previous_launch; /* the serial of its thread's */
            struct launch launch;     /* whose arguments are in the backlog too */
        };
    };
};

/* A streak is launches in a row by one thread on one stream. */
struct streak {
    handle context, stream;
    _Atomic int thread; /* 0 if there is no streak. The other threads read it with no lock. */
    uint64_t destroyed_streams; /* the engine's count, while which the stream lives */
};

static inline bool streak_belongs_to(const struct streak *streak, int thread)
{
    return atomic_load_explicit(&streak->thread, memory_order_relaxed) == thread;
}

static inline void streak_give_to(struct streak *streak, int thread)
{
    atomic_store_explicit(&streak->thread, thread, memory_order_relaxed);
}

enum { BACKLOG_CALLS = 256, BACKLOG_ARGUMENT_BYTES = 1 << 16, PATH_BITS = 1 << 20 };

struct backlog {
    size_t applied, count; /* of `calls` */
    size_t argument_bytes;
    struct streak streak;
    struct deferred_call calls[BACKLOG_CALLS];
    unsigned char arguments[BACKLOG_ARGUMENT_BYTES];
    uint8_t launched_from[PATH_BITS / 8]; /* a bit for each backtrace that a launch has had */
};
