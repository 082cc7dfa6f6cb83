/* Where the calling thread's stack lies. */
#pragma once

#include "src/support/common.h"

#include <stdint.h>

/* [low, high). It holds no real address if the C library cannot tell. */
struct stack_bounds {
    uintptr_t low, high;
};

extern PER_THREAD struct stack_bounds thread_stack_known;
void thread_stack_find(void);

/* Asks the C library once for each thread, which may allocate. Leaves errno alone. */
static inline struct stack_bounds thread_stack_bounds(void)
{
    if (UNLIKELY(!thread_stack_known.high))
        thread_stack_find();
    return thread_stack_known;
}
