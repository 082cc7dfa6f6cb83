/* Each layer of hooks has a short cut for the calls that a program makes most. */
#pragma once

#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/process/unloads.h"
#include "src/output/counters.h"

/* Whether a hook has nothing to start, hide, catch up with or leave unchecked. */
static inline bool short_cut_is_open(void)
{
    return LIKELY(checker_is_started()) && LIKELY(counter_block) &&
           LIKELY(!thread_sanitizer_is_present()) && LIKELY(!dlclose_calls_running) &&
           LIKELY(!this_thread.in_driver && !this_thread.in_checker);
}
