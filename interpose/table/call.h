/* A hooked call in progress: its row, and its arguments by role. */
#pragma once

#include "interpose/table/table.h"
#include "src/model/operation.h"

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
