/* Where the calling thread's stack lies. */
#pragma once

#include "src/support/common.h"

#include <stdbool.h>
#include <stddef.h>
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

/* The callers' part of it, which is certainly readable. It is empty on any other stack. */
static inline ALWAYS_INLINE struct stack_bounds thread_stack_live(void)
{
    struct stack_bounds stack = thread_stack_bounds();
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return stack.low <= here && here <= stack.high ? (struct stack_bounds){here, stack.high}
                                                   : (struct stack_bounds){0};
}

static inline bool stack_holds(struct stack_bounds stack, uintptr_t address, size_t size)
{
    return LIKELY(stack.low <= address) && LIKELY(address <= stack.high) &&
           LIKELY(size <= stack.high - address);
}
