/* From an interned stack to the frames that a user should see. */
#pragma once

#include "src/finding/record.h"
#include "src/support/bag.h"

struct backtrace {
    struct frame *frames;
    size_t count;
    const char *api;    /* the call's symbol: the runtime's, if the stack shows one */
    const char *kernel; /* demangled: as given, or else from a launch stub; or NULL */
};

/* `kernel` is demangled, or NULL. All that the result points to lives as long as `bag`. */
struct backtrace backtrace_resolve(struct bag *bag, struct call_site site, const char *kernel);

/* The symbol of the runtime function that the stack passes through, or NULL. Never freed. */
const char *backtrace_runtime_entry(stack_id stack);
