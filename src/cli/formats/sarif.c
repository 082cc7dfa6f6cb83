/* SARIF 2.1.0. Each result's location is a line of the repository, so that GitHub annotates it. */
#include "src/cli/formats/outputs.h"

#include "src/cli/base.h"
#include "src/cli/formats/source_path.h"
#include "src/finding/sides.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_meanings[] = {
#define KIND(constant, name, meaning) meaning,
#include "src/finding/kinds.def"
#undef KIND
};

/* In a message, braces mark placeholders and brackets mark links. */
static json_t *message_json(const char *words)
{
    struct text plain = {0};
    for (; *words; words++) {
        if (*words == '{' || *words == '}')
            text_add(&plain, words, 1);
        else if (*words == '[' || *words == ']')
            text_puts(&plain, "\\");
        text_add(&plain, words, 1);
    }
    json_t *message = must(json_pack("{so}", "text", json_text(text_string(&plain))));
    text_free(&plain);
    return message;
}

static json_t *new_artifact(const char *file, const char *root)
{
    char *inside = repository_path(file, root);
    char *path = inside ? inside : tidy_path(file);
    struct text uri = {0};
    text_puts(&uri, inside ? "" : "file://");
    for (const unsigned char *letter = (unsigned char *)path; *letter; letter++)
        text_printf(&uri, isalnum(*letter) || strchr("/-._~", *letter) ? "%c" : "%%%02X", *letter);
    json_t *artifact = must(
        json_pack("{ss ss*}", "uri", text_string(&uri), "uriBaseId", inside ? "%SRCROOT%" : NULL));
    text_free(&uri);
    free(path);
    return artifact;
}

/* Placing a file takes many system calls, and the same few files fill all backtraces. The value is
 * borrowed. `root` is the same in every call. */
static json_t *artifact_of(const char *file, const char *root)
{
    static json_t *known;
    if (!known)
        known = must(json_object());
    if (!json_object_get(known, file))
        json_object_set_new_nocheck(known, file, new_artifact(file, root));
    return must(json_object_get(known, file));
}

/* GitHub rejects the whole file for one location that names no artifact, as in generated code. */
static json_t *name_an_artifact(json_t *location)
{
    if (!json_object_get(location, "physicalLocation"))
        json_object_set_new(location, "physicalLocation",
                            json_pack("{s{ss}}", "artifactLocation", "uri", "unknown"));
    return location;
}

static json_t *location_json(const struct frame *frame, const char *root)
{
    json_t *location = must(json_object());
    const char *file = frame->file ? frame->file : frame->module;
    if (file) {
        json_t *region =
            frame->file && frame->line ? json_pack("{si}", "startLine", (int)frame->line) : NULL;
        json_object_set_new(
            location, "physicalLocation",
            json_pack("{sO so*}", "artifactLocation", artifact_of(file, root), "region", region));
    }
    if (frame->function)
        json_object_set_new(
            location, "logicalLocations",
            json_pack("[{ss ss}]", "fullyQualifiedName", frame->function, "kind", "function"));
    return name_an_artifact(location);
}

/* A frame of the user's inside the repository, since no other can be annotated; else the best. */
static const struct frame *frame_to_annotate(const struct side *side, const char *root)
{
    const struct record_operation *operation = side->operation;
    for (size_t i = side->site; i < operation->frame_count; i++) {
        const struct frame *frame = &operation->frames[i];
        if (frame->owner != OWNER_USER || !frame->file || !frame->line)
            continue;
        if (json_object_get(artifact_of(frame->file, root), "uriBaseId"))
            return frame;
    }
    return side_frame(side) ? side_frame(side) : operation->frame_count ? operation->frames : NULL;
}

static json_t *title_json(const struct record_operation *operation)
{
    char *title =
        string_printf("%s%s%s", operation->role ? operation->role : "", operation->role ? ": " : "",
                      operation->kernel ? operation->kernel : operation->api);
    json_t *message = message_json(title);
    free(title);
    return message;
}

static json_t *stack_json(const struct record_operation *operation, const char *root)
{
    json_t *frames = must(json_array());
    for (size_t i = 0; i < operation->frame_count; i++)
        json_array_append_new(frames, json_pack("{so ss*}", "location",
                                                location_json(&operation->frames[i], root),
                                                "module", operation->frames[i].module));
    return must(json_pack("{so so}", "message", title_json(operation), "frames", frames));
}

/* SARIF forbids equal members in `stacks`. */
static void append_if_new(json_t *list, json_t *value)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_array_get(list, i), value)) {
            json_decref(value);
            return;
        }
    }
    json_array_append_new(list, value);
}

static void add_places(json_t *result, const struct record *record, const char *root)
{
    json_t *first = must(json_array());
    json_t *related = must(json_array());
    json_t *stacks = must(json_array());
    struct sides sides = record_sides(record);
    for (size_t i = 0; i < record->operation_count; i++) {
        const struct record_operation *operation = &record->operations[i];
        struct side side = operation_as_side(&sides, operation);
        const struct frame *frame = frame_to_annotate(&side, root);
        if (!frame)
            continue;
        json_t *location = location_json(frame, root);
        json_object_set_new(location, "message", title_json(operation));
        json_object_set_new(location, "id", json_integer((json_int_t)i));
        bool leads = !json_array_size(first) && operation >= sides_leader(&sides)->operation &&
                     (frame->file || frame->module);
        json_array_append_new(leads ? first : related, location);
        append_if_new(stacks, stack_json(operation, root));
    }
    if (!json_array_size(first))
        json_array_append_new(first, name_an_artifact(must(json_object())));
    json_object_set_new(result, "locations", first);
    json_object_set_new(result, "relatedLocations", related);
    json_object_set_new(result, "stacks", stacks);
}

static json_t *result_json(const struct results_entry *entry, const char *root)
{
    const struct record *record = &entry->record;
    char *words = string_printf("%s%s%s", record->message, record->hint ? "\nHint: " : "",
                                record->hint ? record->hint : "");
    json_t *result = must(json_pack(
        "{ss ss so sI s{ss}}", "ruleId", record_kind_name(&entry->record), "level",
        severity_name(record->severity), "message", message_json(words), "occurrenceCount",
        (json_int_t)record->count, "partialFingerprints", "streamsan/v1", record->fingerprint));
    free(words);
    add_places(result, record, root);
    return result;
}

static json_t *tool_json(void)
{
    json_t *rules = must(json_array());
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        json_array_append_new(rules,
                              json_pack("{ss so so so}", "id", kind_name(kind), "shortDescription",
                                        message_json(kind_meanings[kind]), "fullDescription",
                                        message_json(kind_meanings[kind]), "help",
                                        message_json(kind_meanings[kind])));
    return must(json_pack("{s{ss ss so}}", "driver", "name", "streamsan", "version",
                          STREAMSAN_VERSION, "rules", rules));
}

/* Tells a run without results from one whose results were lost. */
static json_t *invocation_json(const struct conclusion *conclusion)
{
    json_t *notifications = must(json_array()), *count;
    const char *problem;
    json_object_foreach(conclusion->results->problems, problem, count) json_array_append_new(
        notifications, json_pack("{ss so}", "level", "error", "message", message_json(problem)));
    return must(json_pack("{sb si so}", "executionSuccessful", !conclusion->results->incomplete,
                          "exitCode", conclusion->exit_status, "toolExecutionNotifications",
                          notifications));
}

static void add_value(struct text *out, const char *before, json_t *value)
{
    text_puts(out, before);
    text_add_json(out, value, JSON_COMPACT);
    json_decref(value);
}

/* As Jansson's values, results take ten times the room of their text, so only one exists at once.
 */
void format_sarif(struct text *out, const struct conclusion *conclusion)
{
    text_puts(out, "{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\",\n"
                   " \"version\":\"2.1.0\",\n \"runs\":[{");
    add_value(out, "\n  \"tool\":", tool_json());
    add_value(out, ",\n  \"invocations\":[", invocation_json(conclusion));
    text_puts(out, "],\n  \"results\":[");
    for (size_t i = 0; i < conclusion->results->entry_count; i++)
        add_value(out, i ? ",\n   " : "\n   ",
                  result_json(&conclusion->results->entries[i], conclusion->options->source_root));
    text_puts(out, "]}]}\n");
}
