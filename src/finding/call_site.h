/* A call site is where in the program a call was made: the call, its backtrace and its thread. */
#pragma once

#include <stdint.h>

/* Names an interned backtrace for the life of the process. 0 is "none". */
typedef uint32_t stack_id;

struct call_site {
    const char *api; /* static; the runtime function if a hook saw it, else the driver's */
    stack_id stack;
    int thread; /* the kernel's thread id */
};
