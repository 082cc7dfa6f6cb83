#include "interpose/hooks/runtime_layer.h"

#include "interpose/entry/entry.h"
#include "interpose/hooks/short_cut.h"
#include "interpose/hooks/stream_check.h"
#include "interpose/intrusive/default_stream.h"
#include "interpose/linker/binding.h"
#include "interpose/process/start.h"
#include "interpose/process/unloads.h"
#include "src/output/counters.h"

static inline void check_stream(struct runtime_call *state)
{
    const struct call *call = &state->call;
    handle stream;
    state->checked = true;
    if (!(call->row->traits & WORKS) || !call_stream(call, &stream))
        return;
    const struct row *row = default_stream_row(call, call, stream);
    call_check_stream(call, stream, stream_meant(stream, row->flavour), NULL);
}

static inline void begin_outermost(struct runtime_call *state)
{
    counter_add(COUNTER_CALLS, 1);
    state->checked = false;
    /* Only the driver knows a kernel's name, so a launch is checked when it gets there. */
    if (!(state->call.row->traits & KERNEL))
        check_stream(state);
    this_thread.runtime = state;
}

void *runtime_begin_fully(struct runtime_call *state)
{
    struct entry entry = checker_enter();
    unloads_catch_up_if_closing();
    void *target = binding_linked(state->call.row, state->call.caller);
    state->outermost =
        !this_thread.runtime && !this_thread.in_driver && !entry.nested && checker_ensure_started();
    if (LIKELY(state->outermost))
        begin_outermost(state);
    checker_leave(entry);
    return target;
}

/* A short cut for the usual call. It calls nothing, and so saves no registers. */
HOT_CODE void *runtime_begin_working(struct runtime_call *state, enum row_id id)
{
    const struct call *call = &state->call;
    void *target = binding_newest(id, call->caller);
    bool checks_now = !(call->row->traits & KERNEL);
    if (UNLIKELY(!target || !short_cut_is_open() || this_thread.runtime ||
                 (checks_now && (ARG(call, stream) <= STREAM_PER_THREAD || !policy_is_plain()))))
        return runtime_begin_fully(state);
    _Atomic uint64_t *counters = counter_block;
    counter_add_to(counters, COUNTER_CALLS, 1);
    if (checks_now)
        counter_add_to(counters, COUNTER_CREATED_CALLS, 1);
    state->outermost = true;
    state->checked = checks_now;
    this_thread.runtime = state;
    return target;
}

void runtime_check_late(struct runtime_call *state)
{
    struct entry entry = checker_enter();
    check_stream(state);
    checker_leave(entry);
}
