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

/* The call that the program made: the runtime's if a hook saw that, else this one. */
static inline const struct call *written_call(const struct driver_call *state)
{
    return this_thread.runtime ? &this_thread.runtime->call : &state->call;
}

static void fill_in_operation(struct driver_call *state)
{
    const struct call *call = &state->call;
    const struct translator *translator = call->row->translator;
    struct operation *op = &state->op;
    driver_ensure(state->target);
    state->stage = STAGE_OPERATION;
    clear_quickly(op, sizeof *op);
    op->type = translator->type;
    op->flags = policy_ignoring() ? OP_IGNORED : 0U;
    op->site.api = written_call(state)->row->symbol;
    op->site.thread = this_thread_id();
    op->context = context_of(call);
    op->stream = state->stream;
    op->event = ARG(call, event);
    op->second_event = ARG(call, second_event);
    op->address = ARG(call, address);
    op->graph = ARG(call, graph);
    op->node = ARG(call, node);
    if (LIKELY(translator->before))
        translator->before(state);
    if (state->is_described) {
        op->site.stack = state->routine.work.site.stack;
        op->launch.kernel = state->routine.launch.kernel;
        op->launch.arguments = state->routine.launch.arguments;
    }
}

static NEVER_INLINE void begin_operation(struct driver_call *state)
{
    const struct translator *translator = state->call.row->translator;
    fill_in_operation(state);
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
    if (!(traits & (UNCOUNTED | INCIDENTAL)))
        counter_add(COUNTER_CALLS, !this_thread.runtime);
    if (traits & KERNEL)
        counter_add(COUNTER_LAUNCHES, 1);
    /* A process may end where no hook sees it, as Go's do, so its log must not lag far behind. */
    uint64_t made = counter_add(COUNTER_COUNT + id, 1);
    if (UNLIKELY(!(made & (made - 1))))
        report_progress();
}

/* Resolves and checks the call's stream. Returns 0 if it has none. */
static inline ALWAYS_INLINE handle settle_stream(struct driver_call *state, unsigned traits)
{
    struct call *call = &state->call;
    struct runtime_call *runtime = this_thread.runtime;
    const struct call *written = written_call(state);
    handle stream;
    if (UNLIKELY(!call_stream(call, &stream)))
        return 0;
    const struct row *row = default_stream_row(call, written, stream);
    if (UNLIKELY(row != call->row)) {
        call->row = row;
        state->target = target_of(call);
    }
    handle meant = stream_meant(stream, row->flavour);
    if ((traits & WORKS) && LIKELY(!(runtime && runtime->checked))) {
        if (runtime)
            runtime->checked = true;
        call_check_stream(written, stream, meant, call);
    }
    return meant;
}

static inline ALWAYS_INLINE void describe_routine(struct driver_call *state)
{
    struct enqueued *work = &state->routine.work;
    struct launch *launch = &state->routine.launch;
    *launch = (struct launch){0};
    work->site.stack = launch_describe(state, launch);
    work->site.api = written_call(state)->row->symbol;
    work->site.thread = this_thread_id();
    work->context = LIKELY(state->stream > STREAM_PER_THREAD) ? 0 : driver_current_context();
    work->stream = state->stream;
    state->is_described = true;
}

/* Whether a launch can be forwarded with no operation. The intrusive modes act on every one. */
static inline ALWAYS_INLINE bool passes_for_routine(struct driver_call *state)
{
    const struct call *call = &state->call;
    if (UNLIKELY(call->row->translator != &as_launch || checker.intrusive || policy_ignoring() ||
                 this_thread.in_host_function))
        return false;
    enum prospect prospect = engine_launch_prospect(state->stream);
    if (UNLIKELY(prospect == PROSPECT_TURN) || (UNLIKELY(HAS(call, config)) && launch_event(call)))
        return false;
    if (LIKELY(prospect == PROSPECT_ASK_AFTER))
        return true;
    describe_routine(state);
    return engine_admits_launch(&state->routine);
}

/* Such as cuStreamGetId, which RMM calls at each allocation and free. */
static inline bool is_inert(const struct driver_call *state)
{
    return state->call.row->translator == &as_other && !checker.intrusive &&
           checker.needs_operations && engine_admits_inert(state->stream);
}

static inline ALWAYS_INLINE void begin_started(struct driver_call *state, enum row_id id,
                                               unsigned traits)
{
    this_thread.driver = &state->call;
    count(id, traits);
    if (traits & KERNEL)
        driver_ensure(state->target); /* a report names the kernel */
    state->stream = settle_stream(state, traits);
    state->succeeded = state->is_described = false;
    state->owned = NULL;
    this_thread.in_driver = true;
    if ((traits & KERNEL) && LIKELY(passes_for_routine(state)))
        state->stage = STAGE_LIKELY_ROUTINE;
    else if (!(traits & WORKS) && is_inert(state))
        state->stage = STAGE_INERT;
    else if (LIKELY(checker.needs_operations) || state->call.row->translator->always)
        begin_operation(state);
    else
        state->stage = STAGE_STREAM_ONLY;
}

static NEVER_INLINE void begin_checked(struct driver_call *state)
{
    const struct row *row = state->call.row;
    if (LIKELY(checker_ensure_started())) {
        begin_started(state, row_id(row), row->traits);
        return;
    }
    if (row->traits & WORKS)
        report_note("this process was forked in the middle of a CUDA call, so it is not checked");
    state->stage = STAGE_UNSEEN;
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

static NEVER_INLINE void end_checked(struct driver_call *state, int result)
{
    /* A graph's host node runs without our trampoline; the refusal is all that shows. */
    if (UNLIKELY(state->stage == STAGE_INCIDENTAL))
        begin_checked(state);
    if (UNLIKELY(state->stage == STAGE_LIKELY_ROUTINE || state->stage == STAGE_INERT))
        fill_in_operation(state);
    if (LIKELY(state->stage == STAGE_OPERATION))
        end_operation(state, result);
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
    if (state->stage == STAGE_STREAM_ONLY || (state->stage == STAGE_INERT && !result)) {
        this_thread.in_driver = false;
        return result;
    }
    if (state->stage == STAGE_UNSEEN ||
        (state->stage == STAGE_INCIDENTAL && result != CUDA_ERROR_NOT_PERMITTED))
        return result;
    return end_slowly(state, result);
}

/* driver_begin_fully, without what the usual launch does not need. */
HOT_CODE void *driver_begin_launch(struct driver_call *state, enum row_id id)
{
    state->target = looked_up_targets[id];
    if (UNLIKELY(!state->target || !short_cut_is_open()))
        return driver_begin_fully(state);
    kernel_prefetch(ARG(&state->call, function));
    struct entry entry = checker_enter();
    begin_started(state, id, LAUNCHES);
    checker_leave(entry);
    return state->target;
}

HOT_CODE int driver_end_launch(struct driver_call *state, int result)
{
    if (UNLIKELY(result || state->stage != STAGE_LIKELY_ROUTINE || this_thread.in_checker ||
                 engine_has_stopped()))
        return driver_end_fully(state, result);
    struct entry entry = checker_enter();
    bool was_admitted = state->is_described;
    state->succeeded = true;
    if (LIKELY(!was_admitted))
        describe_routine(state);
    if (UNLIKELY(!engine_add_launch(&state->routine, was_admitted)))
        end_checked(state, result);
    else if (UNLIKELY(state->owned))
        launch_return_room(state);
    this_thread.in_driver = false;
    checker_leave(entry);
    return result;
}
