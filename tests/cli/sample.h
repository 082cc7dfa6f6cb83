/* The builds of sample.cu, for the command's tests. They run on the stand-in unless they say GPU.
 */
#pragma once

#include "tests/support/test.h"

#define SAMPLE built("cuda/standin-static/cli/legacy/sample")
#define PER_THREAD_SAMPLE built("cuda/standin-static/cli/per-thread/other-name")
#define GPU_SAMPLE built("cuda/gpu-static/cli/legacy/sample")
#define GPU_PER_THREAD_SAMPLE built("cuda/gpu-static/cli/per-thread/other-name")

/* Follows a path of keys, as in member(run.json, "comparison.legacy.runs"). A number indexes. */
static inline json_t *member(const json_t *value, const char *path)
{
    char *keys = keep(strdup(path));
    for (const char *key; (key = strsep(&keys, "."));)
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_get(value, key);
    return (json_t *)value;
}

static inline long number_at(const json_t *value, const char *path)
{
    return json_is_integer(member(value, path)) ? (long)json_integer_value(member(value, path))
                                                : -1;
}

static inline const char *string_at(const json_t *value, const char *path)
{
    return json_is_string(member(value, path)) ? json_string_value(member(value, path)) : "";
}

static inline const char *new_path(const char *name)
{
    return format("%s/%s", scratch_folder(), name);
}
