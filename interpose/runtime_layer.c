#include "interpose/runtime_layer.h"

#include "interpose/binding.h"
#include "interpose/intrusive/default_stream.h"
#include "interpose/peer_tools.h"
#include "interpose/session.h"
#include "interpose/unloads.h"
#include "src/report/counters.h"

static inline void check_stream(struct runtime_call *state)
{
    const struct call *call = &state->call;
    handle stream;
    state->checked = true;
    if (!(call->row->traits & WORKS) || !call_stream(call, &stream))
        return;
    const struct row *row = stream ? call->row : default_stream_row(call, call);
    call_check_stream(call, stream, stream_meant(stream, row->flavour), NULL);
}

static inline void begin_outermost(struct runtime_call *state)
{
    session_ensure();
    counter_add(COUNTER_CALLS, 1);
    state->checked = false;
    /* Only the driver knows a kernel's name, so a launch is checked when it gets there. */
    if (!(state->call.row->traits & KERNEL))
        check_stream(state);
    this_thread.runtime = state;
}

void *runtime_begin(struct runtime_call *state)
{
    peer_hide();
    unloads_catch_up_if_closing();
    void *target = binding_linked(state->call.row, state->call.caller);
    state->outermost = !this_thread.runtime && !this_thread.in_driver;
    if (LIKELY(state->outermost))
        begin_outermost(state);
    peer_show();
    return target;
}

int runtime_end(struct runtime_call *state, int result)
{
    if (UNLIKELY(!state->outermost))
        return result;
    this_thread.runtime = NULL;
    if (UNLIKELY(!state->checked)) {
        peer_hide();
        check_stream(state);
        peer_show();
    }
    return result;
}
