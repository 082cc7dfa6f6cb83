/* Libraries that settle what stream 0 means when they are compiled. RMM's pool, built for the
 * legacy stream, hands a block that one thread freed on stream 0 to another thread at once. Moving
 * stream 0 under such a library corrupts a correct program. */
#pragma once

#include "src/stack/loaded/modules.h"

struct fixing_library {
    const char *name;
    const char *way_out; /* how to try the other default stream for real */
};

/* One that is loaded, or compiled into `caller`, which may be NULL. Once one is found, it stays the
 * answer. NULL if there is none so far. Safe from any thread. */
const struct fixing_library *fixing_library_find(const struct module *caller);
