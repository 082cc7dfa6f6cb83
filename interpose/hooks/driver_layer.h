/* The driver's hooks: they see every call, however the runtime was linked, and feed the engine. */
#pragma once

#include "interpose/hooks/call.h"
#include "interpose/linker/binding.h"
#include "interpose/linker/unloads.h"

enum { INLINE_ARGUMENT_BYTES = 1024 };

enum stage {
    STAGE_UNSEEN,     /* forwarded untouched */
    STAGE_INCIDENTAL, /* of interest only if the driver refuses it */
    STAGE_LOOK_UP,
    STAGE_STREAM_ONLY, /* no check needs an operation */
    STAGE_OPERATION,
};

struct driver_call {
    struct call call;
    enum stage stage;
    void *target;

    /* From here on, only for STAGE_OPERATION. */
    struct operation op;
    bool succeeded;
    void *owned; /* the translator's, freed when the call ends */
    union {
        struct transfer transfer;
        _Alignas(16) unsigned char arguments[INLINE_ARGUMENT_BYTES];
        struct trampoline *trampoline;
    };
};

void *driver_begin_fully(struct driver_call *state);
int driver_end_fully(struct driver_call *state, int result);

/* Returns the function to forward to. A runtime makes an incidental call within each of its own, so
 * those take a short cut. */
static inline ALWAYS_INLINE void *driver_begin(struct driver_call *state, enum row_id id,
                                               unsigned traits)
{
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
    return driver_end_fully(state, result);
}

/* Gives the engine an operation that needs no forwarding: a second effect of a call that has
 * succeeded, or a sub-allocator's news. */
void driver_submit(struct operation *op);
