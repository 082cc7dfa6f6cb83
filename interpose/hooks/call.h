/* A hooked call in progress, as both layers see it. */
#pragma once

#include "interpose/table/table.h"
#include "src/model/operation.h"
#include "src/policy/policy.h"
#include "src/support/common.h"

enum route { ROUTE_LINKED, ROUTE_LOOKED_UP };

struct call {
    const struct row *row;
    word *words;        /* the arguments, from 1; words[0] is 0. They are forwarded from here. */
    const void *caller; /* the return address */
    enum route route;
};

#define HAS(call, role) ((call)->row->position[ROLE_##role] != 0)
/* The argument with that role, or 0 if the call has none. */
#define ARG(call, role) ((call)->words[(call)->row->position[ROLE_##role]])
#define ARG32(call, role) ((unsigned)ARG(call, role))
#define POINTER(call, role) ((void *)ARG(call, role))

struct thread_state {
    struct runtime_call *runtime; /* the hooked runtime call that this thread is inside */
    const struct call *driver;    /* its latest driver call; valid only inside that call's hook */
    bool in_driver;               /* calls made meanwhile are the driver's or a tool's own */
    bool in_host_function;
    int id;
};

extern PER_THREAD struct thread_state this_thread;

int call_thread_id(void);

bool call_indirect_stream(const struct call *call, handle *stream);

/* The stream as the program wrote it, so perhaps 0. False if the call has none. */
static inline bool call_stream(const struct call *call, handle *stream)
{
    *stream = ARG(call, stream);
    return LIKELY(HAS(call, stream)) || call_indirect_stream(call, stream);
}

static inline handle stream_meant(handle stream, enum flavour flavour)
{
    if (stream)
        return stream;
    return flavour == FLAVOUR_PER_THREAD ? STREAM_PER_THREAD : STREAM_LEGACY;
}

/* Whether a rebuild would leave this call's stream 0 legacy. A static runtime is not seen, but it
 * is what looks up those driver functions. */
static inline bool call_lacks_twin(const struct call *call)
{
    return call->row->flavour == FLAVOUR_ONLY ||
           (call->row->flavour == FLAVOUR_LEGACY && (call->row->traits & NO_RUNTIME_TWIN) &&
            call->route == ROUTE_LOOKED_UP);
}

/* For a driver call: whether a runtime made it, as far as can be told of a static one. */
bool call_is_from_runtime(const struct call *call);

void call_judge_stream(const struct call *written, handle stream, handle meant,
                       const struct call *driver_call);

/* Counts the call under its kind of stream and runs the wrong-stream check. `written` is the one
 * that the program made, and `driver_call` what that became, if it got so far. May throw. */
static inline void call_check_stream(const struct call *written, handle stream, handle meant,
                                     const struct call *driver_call)
{
    policy_count(meant);
    if (UNLIKELY(!policy_settled(meant, stream == 0, written->caller)))
        call_judge_stream(written, stream, meant, driver_call);
}
