/* --expect=auto: one call from each module for each meaning that it gives to stream 0, and a
 * warning for each pair of them that disagrees. Safe from any thread. */
#pragma once

#include "src/policy/wrong_stream.h"
#include "src/stack/capture/stack.h"
#include "src/stack/loaded/modules.h"

static inline void stream_use_locate(struct stream_use *use)
{
    use->site.stack = stack_capture();
    use->in_vendor_library = stack_in_vendor_library(use->site.stack);
}

/* Whether `module` already has a call on the default stream `stream`. Takes no lock. */
bool mixed_defaults_include(const struct module *module, handle stream);

/* For a call on stream 0. Takes its backtrace. */
void mixed_defaults_add(const struct module *module, struct stream_use *use);

/* For a forked child: forgets the parent's calls. False if a thread of the parent held the lock. */
bool mixed_defaults_restart(void);
