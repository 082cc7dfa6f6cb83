/* Operations that are no driver call of their own. */
#pragma once

#include "src/model/operation.h"

#include <string.h>

/* Compilers clear this size with `rep stos`, which is slow to start; libc does better. */
static inline void operation_clear(struct operation *op)
{
    static void *(*const volatile clear)(void *, int, size_t) = memset;
    clear(op, 0, sizeof *op);
}

/* Gives the engine and the intrusive modes an operation that needs no forwarding: a second effect
 * of a call that has succeeded, or a sub-allocator's news. Call it after checker_enter. */
void operation_submit(struct operation *op);
