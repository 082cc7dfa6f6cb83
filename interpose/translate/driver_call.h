/* A driver call from its hook's beginning to its end. It lives on the caller's stack. */
#pragma once

#include "interpose/table/call.h"

enum { INLINE_ARGUMENT_BYTES = 1152 }; /* enough for PyTorch's reductions */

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
