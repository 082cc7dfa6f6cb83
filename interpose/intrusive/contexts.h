/* What the intrusive modes keep in each CUDA context. Safe from any thread. */
#pragma once

#include "interpose/intrusive/mode.h"

#include <cuda.h>

struct context_tools {
    void *of_mode[MODE_COUNT]; /* NULL if the mode is off, or could not be set up */
};

/* Keeps `modes`. */
void contexts_start(const struct mode modes[MODE_COUNT]);

/* For the current context, which the caller names. The first call for a context opens them. */
const struct context_tools *contexts_tools(handle context);

/* After any call that succeeded. */
void contexts_follow(const struct operation *op);

/* Whether any context has had tools. Takes no lock. */
bool contexts_used(void);

/* Sets this thread's capture mode, and returns the earlier one. Unless it is relaxed, a mode's own
 * calls may invalidate a capture that is under way on another stream. */
CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode);
