/* Calls on streams and events, and work that names no memory. */
#include "interpose/driver/host_memory.h"
#include "interpose/translate/newer_types.h"
#include "interpose/translate/submit.h"
#include "interpose/translate/translate.h"
#include "src/output/counters.h"

#include <stdlib.h>

void translate_also(const struct driver_call *state, enum op_type type, handle stream)
{
    operation_submit(&(struct operation){
        .type = type,
        .flags = state->op.flags & OP_IGNORED,
        .site = state->op.site,
        .context = state->op.context,
        .stream = stream,
    });
}

void *translate_allocate(struct driver_call *state, size_t count, size_t size)
{
    state->owned = calloc(count ? count : 1, size);
    if (!state->owned)
        counter_add(COUNTER_UNCHECKED_CALLS, 1);
    return state->owned;
}

const struct translator as_other = {.type = OP_OTHER};
const struct translator as_enqueue = {.type = OP_ENQUEUE};

static void count_as_unchecked(struct driver_call *state)
{
    (void)state;
    counter_add(COUNTER_UNCHECKED_CALLS, 1);
}

/* A call that has a row, but whose effects the model cannot follow. */
const struct translator as_unfollowed = {.type = OP_UNKNOWN, .after = count_as_unchecked};

static void stream_created(struct driver_call *state)
{
    state->op.stream = call_output(state);
    if (ARG32(&state->call, flags) & CU_STREAM_NON_BLOCKING)
        state->op.flags |= OP_NON_BLOCKING;
}

const struct translator as_stream_create = {.type = OP_STREAM_CREATE, .after = stream_created};
const struct translator as_stream_destroy = {.type = OP_STREAM_DESTROY};
const struct translator as_stream_sync = {.type = OP_STREAM_SYNC};
const struct translator as_stream_query = {.type = OP_STREAM_QUERY};

static void event_created(struct driver_call *state)
{
    state->op.event = call_output(state);
    if (ARG32(&state->call, flags) & CU_EVENT_INTERPROCESS)
        state->op.flags |= OP_SHARED;
}

static void event_imported(struct driver_call *state)
{
    state->op.event = call_output(state);
    state->op.flags |= OP_SHARED;
}

const struct translator as_event_create = {.type = OP_EVENT_CREATE, .after = event_created};
const struct translator as_event_import = {.type = OP_EVENT_CREATE, .after = event_imported};
const struct translator as_event_destroy = {.type = OP_EVENT_DESTROY};
const struct translator as_event_record = {.type = OP_EVENT_RECORD};
const struct translator as_event_wait = {.type = OP_EVENT_WAIT};
const struct translator as_event_sync = {.type = OP_EVENT_SYNC};
const struct translator as_event_query = {.type = OP_EVENT_QUERY};
const struct translator as_event_elapsed = {.type = OP_EVENT_ELAPSED};

static void writes_32_bits(struct driver_call *state)
{
    state->op.size = sizeof(uint32_t);
}

static void writes_64_bits(struct driver_call *state)
{
    state->op.size = sizeof(uint64_t);
}

struct memory_operation {
    bool signals, waits;
    struct region written;
};

static struct memory_operation read_member(const CUstreamBatchMemOpParams *member)
{
    const struct reduction *reduction = (const void *)member;
    uintptr_t address = member->writeValue.address;
    size_t size = sizeof(uint64_t);
    switch ((int)member->operation) {
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        size = sizeof(uint32_t);
        break;
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        break;
    case MEMORY_OPERATION_REDUCTION:
        address = reduction->address;
        size = reduction->data_type & REDUCTION_OF_64_BITS ? sizeof(uint64_t) : sizeof(uint32_t);
        break;
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        return (struct memory_operation){.waits = true};
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
    case CU_STREAM_MEM_OP_BARRIER:
        return (struct memory_operation){0};
    default: /* newer than the checker */
        return (struct memory_operation){.signals = true, .waits = true};
    }
    return (struct memory_operation){.signals = true, .written = region_2d(address, size, 1, size)};
}

static void batch_may_signal(struct driver_call *state)
{
    const CUstreamBatchMemOpParams *members = POINTER(&state->call, descriptor);
    unsigned count = ARG32(&state->call, count);
    if (!host_readable((uintptr_t)members, count, sizeof *members))
        return;
    struct transfer *writes = translate_transfers(state, count);
    for (unsigned i = 0; i < count; i++) {
        struct memory_operation member = read_member(&members[i]);
        if (member.signals)
            state->op.type = OP_SIGNAL;
        if (writes)
            writes[i].destination = member.written;
    }
}

static void batch_may_wait(struct driver_call *state)
{
    const CUstreamBatchMemOpParams *members = POINTER(&state->call, descriptor);
    bool waits = false;
    for (unsigned i = 0; i < ARG32(&state->call, count); i++)
        waits |= read_member(&members[i]).waits;
    if (waits)
        translate_also(state, OP_WAIT_UNSEEN, state->op.stream);
}

const struct translator as_signal = {.type = OP_SIGNAL};
const struct translator as_write_value_32 = {.type = OP_SIGNAL, .before = writes_32_bits};
const struct translator as_write_value_64 = {.type = OP_SIGNAL, .before = writes_64_bits};
const struct translator as_wait_unseen = {.type = OP_WAIT_UNSEEN};
const struct translator as_value_batch = {
    .type = OP_ENQUEUE, .before = batch_may_signal, .follow = batch_may_wait};

static void capture_ended(struct driver_call *state)
{
    state->op.graph = call_output(state);
}

const struct translator as_capture_begin = {.type = OP_CAPTURE_BEGIN};
const struct translator as_capture_end = {.type = OP_CAPTURE_END, .after = capture_ended};
