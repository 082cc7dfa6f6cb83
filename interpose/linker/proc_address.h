/* cuGetProcAddress: how every runtime, static or shared, reaches the driver. */
#pragma once

#include "interpose/hooks/call.h"

/* After the real function, `look_up`, has succeeded: replaces its answer with the hook for it. */
void proc_address_wrap(const struct call *call, void *look_up);

/* Whether the code at `caller` is in a module that holds a CUDA runtime, static or shared. */
bool proc_address_asked_by_runtime(const void *caller);

/* After a dlclose. */
void proc_address_forget_unloaded(void);
