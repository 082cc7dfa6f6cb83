/* Finds a call's stream and runs the wrong-stream check on it, for both layers of hooks. */
#pragma once

#include "interpose/table/call.h"
#include "src/policy/policy.h"
#include "src/support/common.h"

bool call_indirect_stream(const struct call *call, handle *stream);

/* The stream as the program wrote it, so perhaps 0. False if the call has none. */
static inline bool call_stream(const struct call *call, handle *stream)
{
    *stream = ARG(call, stream);
    return LIKELY(HAS(call, stream)) || call_indirect_stream(call, stream);
}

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
