/* What the intrusive options keep in each CUDA context. Safe from any thread. */
#pragma once

#include "interpose/driver/driver.h"
#include "src/options/options.h"

/* A member is NULL if its option is off or could not be set up. */
struct context_tools {
    struct markers *markers;
    CUfunction delay_kernel;
    struct exact_context *exact;
};

void contexts_start(const struct options *options);

/* For the current context, which the caller names. They are made before its first work, because
 * loading a module waits for running kernels, and those may be waiting for the host. */
const struct context_tools *contexts_tools(handle context);

/* After any call that succeeded. */
void contexts_follow(const struct operation *op);

/* Whether any context has had tools. Takes no lock. */
bool contexts_used(void);
