#include "src/cli/page/page_data.h"

#include "src/cli/base.h"
#include "src/cli/page/sources.h"
#include "src/finding/excerpt.h"
#include "src/finding/suppressions.h"

#include <inttypes.h>

/* Values that many findings share. Each is stored once, and named by its index in `list`. */
struct pool {
    json_t *list, *indexes;
};

struct page {
    struct pool frames, backtraces, calls;
    json_t *wanted_lines; /* see sources.h */
};

static json_t *pool_find(const struct pool *pool, const struct text *key)
{
    return json_incref(json_object_get(pool->indexes, text_string(key)));
}

/* Takes over the value. */
static json_t *pool_add(struct pool *pool, const struct text *key, json_t *value)
{
    counts_add(&pool->indexes, text_string(key), json_array_size(pool->list));
    json_array_append_new(pool->list, must(value));
    return pool_find(pool, key);
}

/* Takes over the value, and returns its index. */
static json_t *pool_share(struct pool *pool, json_t *value)
{
    struct text key = {0};
    text_add_json(&key, value, JSON_COMPACT);
    json_t *index = pool_find(pool, &key);
    if (index)
        json_decref(value);
    else
        index = pool_add(pool, &key, value);
    text_free(&key);
    return index;
}

/* The text as a JSON string, or null if it is empty. Frees the text. */
static json_t *taken(struct text *text)
{
    json_t *value = json_text(text->bytes);
    text_free(text);
    return value;
}

/* The page shows none of these, which are much of a frame's size. */
static void slim_frame(json_t *frame)
{
    json_object_del(frame, "build_id");
    json_object_del(frame, "function_offset");
    json_object_del(frame, "function_line");
}

static json_t *frame_data(const struct frame *frame)
{
    struct text json = {0}, name = {0};
    frame_json(&json, frame);
    json_t *object = must(json_loads(text_string(&json), 0, NULL));
    slim_frame(object);
    if (frame->function)
        function_add_short(&name, frame->function);
    json_object_set_new(object, "short", taken(&name));
    text_free(&json);
    return object;
}

static json_t *frame_index(struct page *page, const struct frame *frame)
{
    if (!frame)
        return json_null();
    /* The strings are interned, so their addresses tell them apart. */
    struct text key = {0};
    text_printf(&key, "%p %p %p %u %" PRIx64 " %d", (void *)frame->function, (void *)frame->file,
                (void *)frame->module, frame->line, frame->offset, (int)frame->owner);
    json_t *index = pool_find(&page->frames, &key);
    if (!index) {
        index = pool_add(&page->frames, &key, frame_data(frame));
        sources_want(page->wanted_lines, frame);
    }
    text_free(&key);
    return index;
}

static json_t *backtrace_index(struct page *page, const struct side *side)
{
    const struct record_operation *operation = side->operation;
    struct excerpt excerpt = excerpt_of(side);
    json_t *frames = must(json_array()), *shown = must(json_array());
    const struct frame *site = side_frame(side);
    for (size_t i = 0; i < operation->frame_count; i++) {
        const struct frame *frame = &operation->frames[i];
        json_array_append_new(frames, frame_index(page, frame));
        if (excerpt_has(&excerpt, EXCERPT_FRAMES, i))
            json_array_append_new(shown, json_integer((json_int_t)i));
    }
    return pool_share(&page->backtraces,
                      json_pack("{so so so}", "frames", frames, "shown", shown, "site",
                                site ? json_integer(site - operation->frames) : json_null()));
}

static json_t *operation_data(struct page *page, struct side side)
{
    const struct record_operation *operation = side.operation;
    struct text name = {0};
    render_operation_name(&name, operation);
    return must(json_pack("{so ss* ss* ss* ss* si so}", "name", taken(&name), "role",
                          operation->role, "kernel", operation->kernel, "stream", operation->stream,
                          "detail", operation->detail, "thread", operation->thread, "backtrace",
                          backtrace_index(page, &side)));
}

static json_t *timeline_data(struct page *page, const char *logged)
{
    json_t *timeline = logged ? json_loads(logged, 0, NULL) : NULL;
    json_t *calls = json_object_get(timeline, "calls");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *call = json_incref(json_array_get(calls, i));
        slim_frame(json_object_get(call, "site"));
        json_array_set_new(calls, i, pool_share(&page->calls, call));
    }
    return timeline;
}

/* What a finding and its variants have in common. */
static json_t *record_data(struct page *page, const struct record *record)
{
    json_t *operations = must(json_array());
    struct sides sides = record_sides(record);
    for (size_t i = 0; i < record->operation_count; i++)
        json_array_append_new(
            operations, operation_data(page, operation_as_side(&sides, &record->operations[i])));
    struct text rule = {0};
    suppression_for_record(&rule, record);
    return must(json_pack("{ss so so so}", "message", record->message, "site",
                          frame_index(page, record_site(record)), "operations", operations,
                          "suppression", taken(&rule)));
}

static json_t *finding_data(struct page *page, const struct results *results,
                            const struct results_entry *entry)
{
    const struct record *record = &entry->record;
    json_t *variants = must(json_array()), *seen = must(json_array());
    for (size_t i = 0; i < entry->variant_count; i++)
        json_array_append_new(variants, record_data(page, &entry->variants[i]));
    for (size_t i = 0; i < entry->occurrence_count; i++)
        json_array_append_new(seen, json_pack("[II]", (json_int_t)entry->occurrences[i].process,
                                              (json_int_t)entry->occurrences[i].count));
    json_t *labels = entry_labels(results, entry);
    json_t *finding = must(json_pack(
        "{ss ss ss ss* ss* ss* ss sI so so so so*}", "kind", record_kind_name(record), "severity",
        severity_name(record->severity), "evidence", evidence_name(record->evidence), "rule",
        record->rule, "hint", record->hint, "doubt", record->doubt, "fingerprint",
        record->fingerprint, "count", (json_int_t)record->count, "labels", keys_json(labels),
        "seen", seen, "variants", variants, "timeline", timeline_data(page, record->timeline)));
    json_decref(labels);
    json_object_update_new(finding, record_data(page, record));
    return finding;
}

static json_t *kinds_data(void)
{
    json_t *meanings = must(json_object());
#define KIND(constant, name, meaning) json_object_set_new(meanings, name, json_string(meaning));
#include "src/finding/kinds.def"
#undef KIND
    return meanings;
}

static json_t *processes_data(const struct results *results)
{
    json_t *list = processes_json(results);
    for (size_t i = 0; i < results->process_count; i++)
        if (results->processes[i].mode != STREAM_MODE_NONE)
            json_object_set_new(json_array_get(list, i), "mode",
                                json_string(stream_mode_name(results->processes[i].mode)));
    return list;
}

json_t *page_data(const struct conclusion *conclusion)
{
    const struct results *results = conclusion->results;
    struct page page = {.frames.list = json_array(),
                        .backtraces.list = json_array(),
                        .calls.list = json_array(),
                        .wanted_lines = json_object()};
    json_t *findings = must(json_array());
    for (size_t i = 0; i < results->entry_count; i++)
        json_array_append_new(findings, finding_data(&page, results, &results->entries[i]));
    struct totals totals = results_totals(results, NULL);
    json_t *data = must(json_pack(
        "{so sO sb sO* so so so so so so so so so}", "summary", totals_json(&totals), "tests",
        conclusion->tests, "per_test", conclusion->per_test, "comparison", conclusion->comparison,
        "processes", processes_data(results), "notes", keys_json(results->notes), "problems",
        keys_json(results->problems), "kinds", kinds_data(), "findings", findings, "frames",
        page.frames.list, "backtraces", page.backtraces.list, "calls", page.calls.list, "sources",
        sources_read(page.wanted_lines, conclusion->options->source_root)));
    json_decref(page.frames.indexes);
    json_decref(page.backtraces.indexes);
    json_decref(page.calls.indexes);
    json_decref(page.wanted_lines);
    return data;
}
