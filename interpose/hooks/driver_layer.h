/* The driver's hooks: they see every call, however the runtime was linked, and feed the engine. */
#pragma once

#include "interpose/entry/thread.h"
#include "interpose/linker/binding.h"
#include "interpose/process/unloads.h"
#include "interpose/translate/driver_call.h"

void *driver_begin_fully(struct driver_call *state);
int driver_end_fully(struct driver_call *state, int result);
void *driver_begin_launch(struct driver_call *state, enum row_id id);
int driver_end_launch(struct driver_call *state, int result);

/* Returns the function to forward to. A runtime makes an incidental call within each of its own, so
 * those take a short cut. */
static inline ALWAYS_INLINE void *driver_begin(struct driver_call *state, enum row_id id,
                                               unsigned traits)
{
    if (traits & KERNEL)
        state->caller_frame = frame_of_caller();
    if ((traits & KERNEL) && state->call.route == ROUTE_LOOKED_UP)
        return driver_begin_launch(state, id);
    if (!(traits & INCIDENTAL) || state->call.route != ROUTE_LOOKED_UP ||
        UNLIKELY(this_thread.in_driver || this_thread.in_host_function || dlclose_calls_running))
        return driver_begin_fully(state);
    state->stage = STAGE_INCIDENTAL;
    state->target = looked_up_targets[id];
    return LIKELY(state->target) ? state->target : driver_begin_fully(state);
}

static inline ALWAYS_INLINE int driver_end(struct driver_call *state, unsigned traits, int result)
{
    if ((traits & INCIDENTAL) && LIKELY(state->stage == STAGE_INCIDENTAL && !result))
        return result;
    return traits & KERNEL ? driver_end_launch(state, result) : driver_end_fully(state, result);
}
