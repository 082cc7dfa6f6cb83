/* The library functions that the hooks on pools stand in front of. */
#pragma once

#include <stdatomic.h>

/* One for each hook. Set `symbol`. */
struct original {
    const char *symbol;
    struct original_binding *_Atomic bindings;
};

/* The function that the code at `caller` would have reached without us. Python loads its libraries
 * RTLD_LOCAL, and a process may hold two copies of one, so it goes by the caller's module. */
void *original_for(struct original *original, const void *caller);
