#include "tests/support/result.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/files.h"

json_t *read_json(const char *path)
{
    json_t *value = json_load_file(path, JSON_ALLOW_NUL, NULL);
    return value ? keep(value) : NULL;
}

static struct run launch(const char *prefix, const char *arguments)
{
    const char *path = format("%s/result.json", scratch_folder());
    struct run result = run("%s '%s' --json='%s' %s", prefix, LAUNCHER, path, arguments);
    result.json = read_json(path);
    return result;
}

struct run run_checked(const char *arguments, ...)
{
    va_list values;
    va_start(values, arguments);
    const char *line = vformat(arguments, values);
    va_end(values);
    return launch("", line);
}

struct run run_checked_with(const char *prefix, const char *arguments, ...)
{
    va_list values;
    va_start(values, arguments);
    const char *line = vformat(arguments, values);
    va_end(values);
    return launch(prefix, line);
}

const char *string_of(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

long number_of(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return json_is_integer(number) ? (long)json_integer_value(number) : -1;
}

long summary_value(const struct run *run, const char *key)
{
    return number_of(json_object_get(run->json, "summary"), key);
}

json_t *operation_of(const json_t *finding, size_t index)
{
    return json_array_get(json_object_get(finding, "operations"), index);
}

json_t *find_frame_in(const json_t *operation, const char *function)
{
    const json_t *frames = json_object_get(operation, "frames");
    for (size_t depth = 0; depth < json_array_size(frames); depth++) {
        json_t *frame = json_array_get(frames, depth);
        if (strstr(string_of(frame, "function"), function))
            return frame;
    }
    return NULL;
}

json_t *find_frame(const json_t *finding, const char *function)
{
    const json_t *operation = NULL;
    json_t *frame = NULL;
    for (size_t i = 0; !frame && (operation = operation_of(finding, i)); i++)
        frame = find_frame_in(operation, function);
    return frame;
}

json_t *find_frame_in_variants(const json_t *finding, const char *function)
{
    const json_t *variants = json_object_get(finding, "variants");
    json_t *frame = NULL;
    for (size_t i = 0; !frame && i < json_array_size(variants); i++)
        frame = find_frame(json_array_get(variants, i), function);
    return frame;
}

static bool matches(const json_t *finding, const char *kind, const char *severity)
{
    return (!kind || strcmp(kind, string_of(finding, "kind")) == 0) &&
           (!severity || strcmp(severity, string_of(finding, "severity")) == 0);
}

int count_findings(const struct run *run, const char *kind, const char *severity)
{
    const json_t *findings = json_object_get(run->json, "findings");
    if (!json_is_array(findings))
        return -1;
    int count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        count += matches(json_array_get(findings, i), kind, severity);
    return count;
}

json_t *find_finding(const struct run *run, const char *kind, const char *severity,
                     const char *function)
{
    const json_t *findings = json_object_get(run->json, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (matches(finding, kind, severity) && (!function || find_frame(finding, function)))
            return finding;
    }
    return NULL;
}
