/* The runtime's hooks: they note the name that the user wrote and check the stream. Every other
 * verdict is the driver layer's. */
#pragma once

#include "interpose/entry/thread.h"
#include "interpose/table/call.h"

struct runtime_call {
    struct call call;
    bool outermost;
    bool checked; /* its stream has been, at one layer or the other */
};

void *runtime_begin_fully(struct runtime_call *state);
void *runtime_begin_working(struct runtime_call *state, enum row_id id);
void runtime_check_late(struct runtime_call *state);

/* Returns the function to forward to. */
static inline ALWAYS_INLINE void *runtime_begin(struct runtime_call *state, enum row_id id,
                                                unsigned traits)
{
    return traits & WORKS ? runtime_begin_working(state, id) : runtime_begin_fully(state);
}

static inline ALWAYS_INLINE int runtime_end(struct runtime_call *state, unsigned traits, int result)
{
    if (UNLIKELY(!state->outermost))
        return result;
    this_thread.runtime = NULL;
    if ((traits & KERNEL) && UNLIKELY(!state->checked))
        runtime_check_late(state);
    return result;
}
