#include "src/engine/timeline/timeline.h"

#include "src/checks/wording.h"
#include "src/engine/timeline/vicinity.h"
#include "src/report/call_json.h"
#include "src/stack/capture/stack.h"

#include <stdlib.h>

static const enum journal_type types[OP_TYPE_COUNT] = {
    [OP_KERNEL] = JOURNAL_WORK,
    [OP_COPY] = JOURNAL_WORK,
    [OP_MEMSET] = JOURNAL_WORK,
    [OP_HOST_FUNCTION] = JOURNAL_WORK,
    [OP_SIGNAL] = JOURNAL_WORK,
    [OP_WAIT_UNSEEN] = JOURNAL_WORK,
    [OP_ENQUEUE] = JOURNAL_WORK,
    [OP_GRAPH_LAUNCH] = JOURNAL_WORK,
    [OP_ALLOC] = JOURNAL_LIFETIME,
    [OP_FREE] = JOURNAL_LIFETIME,
    [OP_EVENT_RECORD] = JOURNAL_RECORD,
    [OP_EVENT_WAIT] = JOURNAL_WAIT,
    [OP_EVENT_SYNC] = JOURNAL_EVENT_SYNC,
    [OP_EVENT_QUERY] = JOURNAL_EVENT_SYNC,
    [OP_STREAM_SYNC] = JOURNAL_STREAM_SYNC,
    [OP_STREAM_QUERY] = JOURNAL_STREAM_SYNC,
    [OP_CONTEXT_SYNC] = JOURNAL_DEVICE_SYNC,
};

void timeline_note_call(struct turn *turn)
{
    const struct operation *op = turn->op;
    if (types[op->type] == JOURNAL_UNLISTED || turn->carried->captured)
        return;
    const struct stream *stream = turn_stream(turn);
    const struct handle_entry *event = handles_find(&turn->model->handles, HANDLE_EVENT, op->event);
    struct journal_entry entry = {.serial = turn->outbox.serial,
                                  .site = op->site,
                                  .kernel = turn_kernel(turn),
                                  .event = event ? event->event.recorded : 0,
                                  .stream = stream ? stream->label : (struct stream_label){0},
                                  .type = types[op->type],
                                  .blocking = turn->carried->completion == COMPLETES_ITSELF};
    struct journal *journal = &turn->model->journal;
    uint64_t number = journal->count++;
    journal->ring[number % JOURNAL_CAPACITY] = entry;
    if (entry.site.stack)
        return;
    /* Not turn_take_stack: a stack in the operation would change what the handlers do. */
    engine_unlock();
    stack_id stack = stack_capture();
    engine_lock();
    if (journal->count - number <= JOURNAL_CAPACITY)
        journal->ring[number % JOURNAL_CAPACITY].site.stack = stack;
}

enum { CPU_LANE };

/* A lane is known by the first call on its stream. The CPU's has none. */
struct lanes {
    const struct vicinity_call *first_calls[1 + VICINITY_CALLS];
    size_t count;
};

/* CPU_LANE if the call has no stream, or its stream no lane. */
static size_t find_lane(const struct lanes *lanes, const struct vicinity_call *call)
{
    for (size_t lane = CPU_LANE + 1; lane < lanes->count; lane++)
        if (lanes->first_calls[lane]->parallel == call->parallel &&
            on_same_stream(&lanes->first_calls[lane]->entry, &call->entry))
            return lane;
    return CPU_LANE;
}

static void add_lane(struct text *out, struct lanes *lanes, const struct vicinity_call *call)
{
    struct stream_label stream = call->entry.stream;
    if (!stream.number || find_lane(lanes, call) != CPU_LANE)
        return;
    lanes->first_calls[lanes->count++] = call;
    text_printf(out, ",{\"name\":\"%s\"%s%s", stream_key(stream).words,
                stream.blocking ? "" : ",\"non_blocking\":true",
                call->parallel ? ",\"parallel\":true" : "");
    if (stream.number == STREAM_PER_THREAD)
        text_printf(out, ",\"thread\":%d", call->entry.site.thread);
    text_puts(out, "}");
}

static void write_awaited(struct text *out, const struct vicinity *vicinity,
                          const struct lanes *lanes, const struct vicinity_call *call)
{
    if (call->entry.type == JOURNAL_DEVICE_SYNC)
        text_puts(out, ",\"all_streams\":true");
    if (call->entry.type == JOURNAL_STREAM_SYNC)
        text_printf(out, ",\"stream\":%zu", find_lane(lanes, call));
    if (!waits_for_event(&call->entry))
        return;
    if (!call->entry.event)
        text_puts(out, ",\"unrecorded\":true");
    for (const struct vicinity_call *record = vicinity->calls; record < call; record++) {
        if (record->entry.type == JOURNAL_RECORD && record->entry.event == call->entry.event) {
            text_printf(out, ",\"record\":%td", record - vicinity->calls);
            return;
        }
    }
}

static void write_call(struct text *out, const struct vicinity *vicinity, const struct lanes *lanes,
                       const struct vicinity_call *call, const struct draft *draft)
{
    const struct journal_entry *entry = &call->entry;
    const char *type = is_host_wait(entry)             ? "host-wait"
                       : entry->type == JOURNAL_RECORD ? "record"
                       : entry->type == JOURNAL_WAIT   ? "wait"
                                                       : "work";
    text_printf(out, "{\"type\":\"%s\",\"lane\":%zu", type,
                is_host_wait(entry) ? CPU_LANE : find_lane(lanes, call));
    call_json_members(out, entry->site, entry->kernel ? entry->kernel->name : NULL);
    write_awaited(out, vicinity, lanes, call);
    if (call->mention != NO_MENTION)
        text_printf(out, ",\"operation\":%d", call->mention);
    if (call->mention != NO_MENTION && draft->mentions[call->mention].actor.node_api)
        text_puts(out, ",\"in_graph\":true");
    if (call->skipped)
        text_printf(out, ",\"skipped\":%zu", call->skipped);
    text_printf(out, "%s%s}", is_conflicting(draft, call->mention) ? ",\"marked\":true" : "",
                entry->blocking ? ",\"blocking\":true" : "");
}

static void write_vicinity(struct text *out, const struct vicinity *vicinity,
                           const struct draft *draft)
{
    const struct vicinity_call *end = vicinity->calls + vicinity->count;
    struct lanes lanes = {.count = CPU_LANE + 1};
    text_puts(out, "{\"lanes\":[{\"name\":\"CPU\"}");
    /* The conflicting operations' lanes come first, so that they lie side by side. */
    for (const struct vicinity_call *call = vicinity->calls; call < end; call++)
        if (is_conflicting(draft, call->mention))
            add_lane(out, &lanes, call);
    for (const struct vicinity_call *call = vicinity->calls; call < end; call++)
        add_lane(out, &lanes, call);
    text_puts(out, "],\"calls\":[");
    for (const struct vicinity_call *call = vicinity->calls; call < end; call++) {
        text_puts(out, call > vicinity->calls ? "," : "");
        write_call(out, vicinity, &lanes, call, draft);
    }
    text_printf(out, "],\"truncated\":%s}", vicinity->truncated ? "true" : "false");
}

static bool is_about_order(enum kind kind)
{
    return kind != KIND_INVALID_HANDLE && kind != KIND_CAPTURE && kind != KIND_CALLBACK;
}

void timeline_write(struct text *out, const struct draft *draft)
{
    struct vicinity *vicinity =
        is_about_order(draft->kind) && draft->mention_count ? malloc(sizeof *vicinity) : NULL;
    if (!vicinity)
        return;
    engine_lock();
    vicinity_take(vicinity, &engine.model->journal, draft);
    engine_unlock();
    write_vicinity(out, vicinity, draft);
    free(vicinity);
    if (out->cut)
        text_free(out); /* half an object would spoil the log's line */
}
