/* The checker's life in a process. It starts at the first CUDA call, which may come before any
 * constructor, and is never torn down, since calls also come after main. */
#pragma once

#include "src/options/options.h"
#include "src/support/common.h"

#include <stdatomic.h>

struct session {
    atomic_bool started;
    bool needs_operations; /* a check beyond wrong-stream is on, or an intrusive option */
    bool intrusive;
    struct options options;
};

extern struct session session;

void session_start(void);

static inline bool session_is_started(void)
{
    return atomic_load_explicit(&session.started, memory_order_acquire);
}

static inline void session_ensure(void)
{
    if (UNLIKELY(!session_is_started()))
        session_start();
}
