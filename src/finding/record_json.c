/* Records as JSON, for logs and for --json. */
#include "src/finding/excerpt.h"
#include "src/finding/record.h"
#include "src/support/escape.h"

#include <inttypes.h>

static void string_member(struct text *out, const char *key, const char *value)
{
    text_printf(out, ",\"%s\":", key);
    escape_json(out, value);
}

static void frame_json_members(struct text *out, const struct frame *frame)
{
    text_puts(out, "\"function\":");
    escape_json(out, frame->function);
    string_member(out, "file", frame->file);
    if (frame->line)
        text_printf(out, ",\"line\":%u", frame->line);
    else
        text_puts(out, ",\"line\":null");
    if (frame->function_line)
        text_printf(out, ",\"function_line\":%u", frame->function_line);
    string_member(out, "module", frame->module);
    text_printf(out, ",\"offset\":\"0x%" PRIx64 "\"", frame->offset);
    if (frame->function_offset)
        text_printf(out, ",\"function_offset\":\"0x%" PRIx64 "\"", frame->function_offset);
    if (frame->build_id)
        string_member(out, "build_id", frame->build_id);
    string_member(out, "owner", owner_name(frame->owner));
    if (frame->inlined)
        text_puts(out, ",\"inlined\":true");
    if (frame->python)
        text_puts(out, ",\"python\":true");
}

void frame_json(struct text *out, const struct frame *frame)
{
    text_puts(out, "{");
    frame_json_members(out, frame);
    text_puts(out, "}");
}

static void operation_json(struct text *out, struct side side)
{
    const struct record_operation *operation = side.operation;
    struct excerpt excerpt = excerpt_of(&side);
    text_puts(out, "{\"api\":");
    escape_json(out, operation->api);
    string_member(out, "role", operation->role);
    string_member(out, "kernel", operation->kernel);
    string_member(out, "mangled_kernel", operation->mangled_kernel);
    string_member(out, "stream", operation->stream);
    string_member(out, "detail", operation->detail);
    text_printf(out, ",\"thread\":%d", operation->thread);
    if (side_frame(&side))
        text_printf(out, ",\"site\":%zu", side.site);
    else
        text_puts(out, ",\"site\":null");
    text_puts(out, ",\"frames\":[");
    for (size_t i = 0; i < operation->frame_count; i++) {
        text_puts(out, i ? ",{" : "{");
        frame_json_members(out, &operation->frames[i]);
        text_puts(out, excerpt_has(&excerpt, EXCERPT_FRAMES, i) ? ",\"brief\":true}" : "}");
    }
    text_puts(out, "]}");
}

static void site_members(struct text *out, const struct record *record)
{
    struct text summary = {0};
    render_summary(&summary, record);
    string_member(out, "summary", text_string(&summary));
    text_free(&summary);
    const struct frame *site = record_site(record);
    text_puts(out, site ? ",\"site\":" : ",\"site\":null");
    if (site)
        frame_json(out, site);
}

void record_json_members(struct text *out, const struct record *record)
{
    text_puts(out, "\"kind\":");
    escape_json(out, record_kind_name(record));
    string_member(out, "severity", severity_name(record->severity));
    if (record->count)
        text_printf(out, ",\"count\":%" PRIu64, record->count);
    string_member(out, "evidence", evidence_name(record->evidence));
    string_member(out, "doubt", record->doubt);
    string_member(out, "rule", record->rule);
    string_member(out, "message", record->message);
    string_member(out, "hint", record->hint);
    string_member(out, "fingerprint", record->fingerprint);
    string_member(out, "id", record->id);
    if (record->same_as)
        string_member(out, "same_as", record->same_as);
    site_members(out, record);
    struct sides sides = record_sides(record);
    text_puts(out, ",\"operations\":[");
    for (size_t i = 0; i < record->operation_count; i++) {
        text_puts(out, i ? "," : "");
        operation_json(out, operation_as_side(&sides, &record->operations[i]));
    }
    text_puts(out, "]");
    if (record->timeline)
        text_printf(out, ",\"timeline\":%s", record->timeline);
}

void totals_json_members(struct text *out, const struct totals *totals)
{
    text_printf(out, "\"errors\":%" PRIu64 ",\"warnings\":%" PRIu64 ",\"suppressed\":%" PRIu64,
                totals->errors, totals->warnings, totals->suppressed);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        text_printf(out, ",\"%s\":%" PRIu64, counter_key(counter), totals->counters[counter]);
}
