/* The driver's hooks: they see every call, however the runtime was linked, and feed the engine. */
#pragma once

#include "interpose/call.h"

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

/* Returns the function to forward to. */
void *driver_begin(struct driver_call *state);
int driver_end(struct driver_call *state, int result);

/* Gives the engine an operation that needs no forwarding: a second effect of a call that has
 * succeeded, or a sub-allocator's news. */
void driver_submit(struct operation *op);
