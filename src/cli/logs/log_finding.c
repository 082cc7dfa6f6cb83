#include "src/cli/logs/log_finding.h"

#include "src/cli/base.h"

#include <stdlib.h>

static const char *string_or(const json_t *object, const char *key, const char *otherwise)
{
    const char *string = member_string(object, key);
    return string ? string : otherwise;
}

static const char *kept(struct results *results, const json_t *object, const char *key)
{
    return results_intern(results, member_string(object, key));
}

static uint64_t hex_member(const json_t *object, const char *key)
{
    return strtoull(string_or(object, key, "0"), NULL, 16);
}

static struct frame read_frame(struct results *results, const json_t *object)
{
    struct frame frame = {
        .function = kept(results, object, "function"),
        .file = kept(results, object, "file"),
        .line = (unsigned)member_int(object, "line"),
        .function_line = (unsigned)member_int(object, "function_line"),
        .module = kept(results, object, "module"),
        .build_id = kept(results, object, "build_id"),
        .offset = hex_member(object, "offset"),
        .function_offset = hex_member(object, "function_offset"),
        .inlined = member_is_true(object, "inlined"),
        .python = member_is_true(object, "python"),
    };
    if (!owner_from_name(string_or(object, "owner", ""), &frame.owner))
        frame.owner = OWNER_USER;
    return frame;
}

static struct record_operation read_operation(struct results *results, const json_t *object)
{
    const json_t *list = json_object_get(object, "frames");
    size_t count = json_array_size(list);
    struct frame *frames = count ? must(calloc(count, sizeof *frames)) : NULL;
    for (size_t i = 0; i < count; i++)
        frames[i] = read_frame(results, json_array_get(list, i));
    return (struct record_operation){
        .role = kept(results, object, "role"),
        .api = results_intern(results, string_or(object, "api", "?")),
        .kernel = kept(results, object, "kernel"),
        .mangled_kernel = kept(results, object, "mangled_kernel"),
        .stream = kept(results, object, "stream"),
        .detail = kept(results, object, "detail"),
        .thread = member_int(object, "thread"),
        .frames = frames,
        .frame_count = count,
    };
}

/* A severity that a newer version adds must not pass unnoticed, so it counts as an error. */
static enum severity read_severity(const json_t *finding)
{
    enum severity severity;
    return severity_from_name(string_or(finding, "severity", ""), &severity) ? severity
                                                                             : SEVERITY_ERROR;
}

static const char *fingerprint_of(const json_t *finding)
{
    return string_or(finding, "fingerprint", string_or(finding, "message", ""));
}

static const char *id_of(const json_t *finding)
{
    return string_or(finding, "id", fingerprint_of(finding));
}

static const char *read_timeline(struct results *results, const json_t *finding)
{
    const json_t *timeline = json_object_get(finding, "timeline");
    struct text json = {0};
    if (json_is_object(timeline))
        text_add_json(&json, timeline, JSON_COMPACT);
    const char *interned = results_intern(results, json.bytes);
    text_free(&json);
    return interned;
}

/* Release 0.1 logged no evidence, but its rule and its message tell. */
static enum evidence unlogged_evidence(const struct record *record)
{
    if (record->rule && strcmp(record->rule, "shared-arguments") == 0)
        return EVIDENCE_UNDECIDED;
    return strstr(record->message, "(inferred from") ? EVIDENCE_INFERRED : EVIDENCE_OBSERVED;
}

struct record record_from_log(struct results *results, const json_t *finding)
{
    const json_t *list = json_object_get(finding, "operations");
    size_t count = json_array_size(list);
    struct record_operation *operations = count ? must(calloc(count, sizeof *operations)) : NULL;
    for (size_t i = 0; i < count; i++)
        operations[i] = read_operation(results, json_array_get(list, i));
    struct record record = {
        .severity = read_severity(finding),
        .rule = kept(results, finding, "rule"),
        .message = results_intern(results, string_or(finding, "message", "")),
        .hint = kept(results, finding, "hint"),
        .doubt = kept(results, finding, "doubt"),
        .fingerprint = results_intern(results, fingerprint_of(finding)),
        .id = results_intern(results, id_of(finding)),
        .operations = operations,
        .operation_count = count,
        .timeline = read_timeline(results, finding),
    };
    if (!evidence_from_name(string_or(finding, "evidence", ""), &record.evidence))
        record.evidence = unlogged_evidence(&record);
    const char *kind = string_or(finding, "kind", "unknown");
    if (!kind_from_name(kind, &record.kind)) {
        record.kind = KIND_COUNT;
        record.foreign_kind = results_intern(results, kind);
    }
    return record;
}
