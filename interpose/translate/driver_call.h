/* A driver call from its hook's beginning to its end. It lives on the caller's stack. */
#pragma once

#include "interpose/table/call.h"
#include "src/engine/routine.h"
#include "src/stack/capture/frame_rule.h"

enum { INLINE_ARGUMENT_BYTES = 1152 }; /* enough for PyTorch's reductions */

enum stage {
    STAGE_UNSEEN,     /* forwarded untouched */
    STAGE_INCIDENTAL, /* of interest only if the driver refuses it */
    STAGE_LOOK_UP,
    STAGE_STREAM_ONLY,    /* no check needs an operation */
    STAGE_INERT,          /* it only names a live stream, and gets an operation only if it fails */
    STAGE_LIKELY_ROUTINE, /* a launch that gets an operation only if it turns out to need one */
    STAGE_OPERATION,
};

struct driver_call {
    struct call call;
    enum stage stage;
    void *target;
    struct frame_state caller_frame; /* only of a launch, whose backtrace starts there */

    /* From here on, only for the last four stages. */
    handle stream; /* as it is meant, or 0 if the call has none */
    bool succeeded;
    bool is_described; /* `routine` is filled in */
    void *owned;       /* the translator's, freed when the call ends */
    struct routine_launch routine;
    struct operation op; /* only for STAGE_OPERATION */
    union {
        struct transfer transfer;
        _Alignas(16) unsigned char arguments[INLINE_ARGUMENT_BYTES];
        struct trampoline *trampoline;
    };
};
