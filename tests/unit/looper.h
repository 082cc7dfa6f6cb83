/* A library whose thread takes backtraces from two places that leave the stack equally deep. */
#pragma once

#include "src/finding/call_site.h"

#include <stddef.h>

struct loop {
    stack_id (*capture)(void);
    size_t at_first, count; /* backtraces: from the first place, and in all */
    stack_id *ids;
};

/* A thread's function. Its argument is a struct loop. */
__attribute__((visibility("default"))) void *run_loop(void *argument);
