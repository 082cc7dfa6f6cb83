/* cuGetProcAddress: how every runtime, static or shared, reaches the driver. */
#pragma once

#include "interpose/table/call.h"

/* After the real function, `look_up`, has succeeded: replaces its answer with the hook for it. */
void proc_address_wrap(const struct call *call, void *look_up);

/* For a driver call: whether a runtime made it, as far as can be told of a static one. */
bool call_is_from_runtime(const struct call *call);

/* After a dlclose. */
void proc_address_forget_unloaded(void);
