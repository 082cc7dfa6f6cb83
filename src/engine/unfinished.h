/* Where work is unfinished, for a test runner that waits for it at the end of a test. */
#pragma once

#include "src/model/operation.h"

/* Stores the contexts that have work which the host has not seen complete, and returns how many.
 * There are none during a stream capture, which a wait for its context would invalidate. */
size_t engine_contexts_to_wait_for(handle *contexts, size_t capacity);
