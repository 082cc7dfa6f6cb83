/* The runtime's hooks: they note the name that the user wrote and check the stream. Every other
 * verdict is the driver layer's. */
#pragma once

#include "interpose/call.h"

struct runtime_call {
    struct call call;
    bool outermost;
    bool checked; /* its stream has been, at one layer or the other */
};

/* Returns the function to forward to. */
void *runtime_begin(struct runtime_call *state);
int runtime_end(struct runtime_call *state, int result);
