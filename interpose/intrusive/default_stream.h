/* --default-stream: sends a call on stream 0 to its twin, exactly where a rebuild would. */
#pragma once

#include "interpose/entry/checker.h"
#include "interpose/table/call.h"
#include "src/support/common.h"

const struct row *default_stream_twin(const struct call *call, const struct call *written,
                                      handle stream);

/* The row that `call`, on `stream`, is to take. `written` is the call as the program made it. */
static inline const struct row *default_stream_row(const struct call *call,
                                                   const struct call *written, handle stream)
{
    if (LIKELY(stream > STREAM_PER_THREAD ||
               checker.options.default_stream == DEFAULT_STREAM_AS_BUILT))
        return call->row;
    return default_stream_twin(call, written, stream);
}
