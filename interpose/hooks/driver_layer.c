#include "interpose/hooks/driver_layer.h"

#include "interpose/driver/driver.h"
#include "interpose/driver/kernels.h"
#include "interpose/entry/entry.h"
#include "interpose/hooks/runtime_layer.h"
#include "interpose/hooks/short_cut.h"
#include "interpose/hooks/stream_check.h"
#include "interpose/intrusive/default_stream.h"
#include "interpose/intrusive/intrusive.h"
#include "interpose/linker/binding.h"
#include "interpose/linker/proc_address.h"
#include "interpose/process/start.h"
#include "interpose/process/unloads.h"
#include "interpose/translate/translate.h"
#include "src/engine/engine.h"
#include "src/output/counters.h"
#include "src/report/report.h"

#include <stdlib.h>

static inline void *target_of(const struct call *call)
{
    return UNLIKELY(call->route == ROUTE_LINKED) ? binding_linked(call->row, call->caller)
                                                 : binding_looked_up(call->row);
}

static handle context_of(const struct call *call)
{
    if (UNLIKELY(this_thread.in_host_function))
        return 0; /* no CUDA call is allowed there, ours included */
    if (UNLIKELY(HAS(call, green_context)))
        return driver_green_context(ARG(call, green_context));
    return UNLIKELY(ARG(call, context)) ? ARG(call, context) : driver_current_context();
}

/* What every operation has. `stream` is 0 if the call has none. */
static inline ALWAYS_INLINE void open_operation(struct driver_call *state, enum op_type type,
                                                handle context, handle stream)
{
    const struct call *written = this_thread.runtime ? &this_thread.runtime->call : &state->call;
    struct operation *op = &state->op;
    state->stage = STAGE_OPERATION;
    state->succeeded = false;
    state->owned = NULL;
    clear_quickly(op, sizeof *op);
    op->type = type;
    op->flags = policy_ignoring() ? OP_IGNORED : 0U;
    op->site.api = written->row->symbol;
    op->site.thread = this_thread_id();
    op->context = context;
    op->stream = stream;
}

static void begin_operation(struct driver_call *state, handle stream)
{
    const struct call *call = &state->call;
    const struct translator *translator = call->row->translator;
    struct operation *op = &state->op;
    driver_ensure(state->target);
    open_operation(state, translator->type, context_of(call), stream);
    op->event = ARG(call, event);
    op->second_event = ARG(call, second_event);
    op->address = ARG(call, address);
    op->graph = ARG(call, graph);
    op->node = ARG(call, node);
    if (LIKELY(translator->before))
        translator->before(state);
    engine_before(&state->op);
    if (UNLIKELY(translator->forward))
        translator->forward(state);
    if (UNLIKELY(checker.intrusive))
        intrusive_before(&state->op);
}

static void end_operation(struct driver_call *state, int result)
{
    const struct translator *translator = state->call.row->translator;
    state->op.result = result;
    state->succeeded = result == CUDA_SUCCESS;
    if (UNLIKELY(translator->after) && state->succeeded)
        translator->after(state);
    engine_after(&state->op);
    if (UNLIKELY(checker.intrusive))
        intrusive_after(&state->op);
    if (UNLIKELY(translator->follow) && state->succeeded)
        translator->follow(state);
    if (UNLIKELY(!state->succeeded) && translator->failed)
        translator->failed(state);
    if (UNLIKELY(state->owned))
        free(state->owned);
}

/* A call seen at both layers counts once. */
static inline ALWAYS_INLINE void count(enum row_id id, unsigned traits)
{
    if (!this_thread.runtime && !(traits & (UNCOUNTED | INCIDENTAL)))
        counter_add(COUNTER_CALLS, 1);
    if (traits & KERNEL)
        counter_add(COUNTER_LAUNCHES, 1);
    /* A process may end where no hook sees it, as Go's do, so its log must not lag far behind. */
    uint64_t made = counter_add(COUNTER_COUNT + id, 1);
    if (UNLIKELY(!(made & (made - 1))))
        report_progress();
}

/* Resolves and checks the call's stream. Returns 0 if it has none. */
static inline ALWAYS_INLINE handle settle_stream(struct driver_call *state)
{
    struct call *call = &state->call;
    struct runtime_call *runtime = this_thread.runtime;
    const struct call *written = runtime ? &runtime->call : call;
    handle stream;
    if (UNLIKELY(!call_stream(call, &stream)))
        return 0;
    const struct row *row = default_stream_row(call, written, stream);
    if (UNLIKELY(row != call->row)) {
        call->row = row;
        state->target = target_of(call);
    }
    handle meant = stream_meant(stream, row->flavour);
    if ((row->traits & WORKS) && !(runtime && runtime->checked)) {
        if (runtime)
            runtime->checked = true;
        call_check_stream(written, stream, meant, call);
    }
    return meant;
}

static NEVER_INLINE void begin_checked(struct driver_call *state)
{
    this_thread.driver = &state->call;
    if (UNLIKELY(!checker_ensure_started())) {
        if (state->call.row->traits & WORKS)
            report_note(
                "this process was forked in the middle of a CUDA call, so it is not checked");
        state->stage = STAGE_UNSEEN;
        return;
    }
    count(row_id(state->call.row), state->call.row->traits);
    if (state->call.row->traits & KERNEL)
        driver_ensure(state->target); /* a report names the kernel */
    handle stream = settle_stream(state);
    this_thread.in_driver = true;
    state->stage = STAGE_STREAM_ONLY;
    if (LIKELY(checker.needs_operations) || state->call.row->translator->always)
        begin_operation(state, stream);
}

void *driver_begin_fully(struct driver_call *state)
{
    unsigned traits = state->call.row->traits;
    struct entry entry = checker_enter();
    unloads_catch_up_if_closing();
    state->target = target_of(&state->call);
    if (UNLIKELY(this_thread.in_driver || entry.nested))
        state->stage = STAGE_UNSEEN;
    else if (UNLIKELY(traits & INCIDENTAL) && LIKELY(!this_thread.in_host_function))
        state->stage = STAGE_INCIDENTAL;
    else if (UNLIKELY(traits & LOOKS_UP))
        state->stage = STAGE_LOOK_UP;
    else
        begin_checked(state);
    checker_leave(entry);
    return state->target;
}

static void end_checked(struct driver_call *state, int result)
{
    /* A graph's host node runs without our trampoline; the refusal is all that shows. */
    if (UNLIKELY(state->stage == STAGE_INCIDENTAL))
        begin_checked(state);
    if (LIKELY(state->stage == STAGE_OPERATION))
        end_operation(state, result);
    this_thread.launch_stream = 0;
    this_thread.in_driver = false;
}

static NEVER_INLINE int end_slowly(struct driver_call *state, int result)
{
    struct entry entry = checker_enter();
    if (UNLIKELY(state->stage == STAGE_LOOK_UP) && result == CUDA_SUCCESS)
        proc_address_wrap(&state->call, state->target);
    else if (LIKELY(state->stage != STAGE_LOOK_UP && !entry.nested))
        end_checked(state, result);
    checker_leave(entry);
    return result;
}

int driver_end_fully(struct driver_call *state, int result)
{
    if (state->stage == STAGE_STREAM_ONLY) {
        this_thread.in_driver = false;
        return result;
    }
    if (state->stage == STAGE_UNSEEN ||
        (state->stage == STAGE_INCIDENTAL && result != CUDA_ERROR_NOT_PERMITTED))
        return result;
    return end_slowly(state, result);
}

/* A created stream keeps its context, so of launches in a row on one, only the first asks. The
 * intrusive modes must know which context is current. */
static inline handle launch_context(handle stream)
{
    if (stream != this_thread.launch_stream || stream <= STREAM_PER_THREAD ||
        !this_thread.launch_context || UNLIKELY(checker.intrusive)) {
        this_thread.launch_stream = stream;
        this_thread.launch_context = driver_current_context();
    }
    return this_thread.launch_context;
}

/* These two come to the same as driver_begin_fully and driver_end_fully, in a straight line. */
HOT_CODE void *driver_begin_launch(struct driver_call *state, enum row_id id)
{
    state->target = looked_up_targets[id];
    if (UNLIKELY(!state->target || !short_cut_is_open() || this_thread.in_host_function ||
                 !checker.needs_operations || state->call.row->translator != &as_launch))
        return driver_begin_fully(state);
    kernel_prefetch(ARG(&state->call, function));
    struct entry entry = checker_enter();
    this_thread.driver = &state->call;
    count(id, LAUNCHES);
    driver_ensure(state->target);
    handle stream = settle_stream(state);
    this_thread.in_driver = true;
    open_operation(state, OP_KERNEL, launch_context(stream), stream);
    translate_launch(state);
    engine_before(&state->op);
    if (UNLIKELY(checker.intrusive))
        intrusive_before(&state->op);
    checker_leave(entry);
    return state->target;
}

HOT_CODE int driver_end_launch(struct driver_call *state, int result)
{
    if (UNLIKELY(result || state->stage != STAGE_OPERATION || state->op.type != OP_KERNEL ||
                 this_thread.in_checker))
        return driver_end_fully(state, result);
    struct entry entry = checker_enter();
    state->succeeded = true;
    engine_after(&state->op);
    if (UNLIKELY(checker.intrusive))
        intrusive_after(&state->op);
    if (UNLIKELY(state->owned))
        translate_launch_ended(state);
    this_thread.in_driver = false;
    checker_leave(entry);
    return result;
}
