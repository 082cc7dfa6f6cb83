/* Tests as `ctest --show-only=json-v1` lists them. */
#include "src/cli/ctest/ctest.h"

#include "src/cli/base.h"
#include "src/cli/launch/environment.h"

#include <stdlib.h>
#include <string.h>

json_t *listing_load(const char *workspace, enum stream_mode mode)
{
    char *path = string_printf("%s/%s.json", workspace, stream_mode_name(mode));
    json_error_t error;
    json_t *listing = json_load_file(path, 0, &error);
    free(path);
    if (!listing)
        die("cannot read ctest's list of the %s tree's tests: %s", stream_mode_name(mode),
            error.text);
    json_t *tests = json_incref(json_object_get(listing, "tests"));
    json_decref(listing);
    return tests;
}

json_t *listing_find(const json_t *tests, const char *name)
{
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const char *own = member_string(json_array_get(tests, i), "name");
        if (own && strcmp(own, name) == 0)
            return json_array_get(tests, i);
    }
    return NULL;
}

static json_t *property(const json_t *test, const char *name)
{
    return json_object_get(listing_find(json_object_get(test, "properties"), name), "value");
}

static const char *string_at(const json_t *list, size_t index)
{
    const char *string = json_string_value(json_array_get(list, index));
    return string ? string : "";
}

/* NAME=OPERATION:VALUE, as the test property ENVIRONMENT_MODIFICATION has it. */
static void modify(json_t *environment, const json_t *unmodified, const char *change)
{
    char *name = must(strdup(change));
    char *value = name;
    strsep(&value, "=");
    const char *operation = strsep(&value, ":");
    if (!value)
        die("cannot understand the ENVIRONMENT_MODIFICATION '%s'", change);
    const char *separator = starts_with(operation, "path_list_")    ? ":"
                            : starts_with(operation, "cmake_list_") ? ";"
                                                                    : "";
    if (strcmp(operation, "set") == 0)
        environment_set(environment, name, value);
    else if (strcmp(operation, "unset") == 0)
        environment_set(environment, name, NULL);
    else if (strcmp(operation, "reset") == 0)
        environment_set(environment, name, environment_get(unmodified, name));
    else if (ends_with(operation, "_append") || ends_with(operation, "_prepend"))
        environment_extend(environment, name, value, separator, ends_with(operation, "_prepend"));
    else
        die("cannot understand the ENVIRONMENT_MODIFICATION '%s'", change);
    free(name);
}

static json_t *environment_of(const json_t *test)
{
    json_t *unmodified = environment_copy(NULL);
    const json_t *assignments = property(test, "ENVIRONMENT");
    for (size_t i = 0; i < json_array_size(assignments); i++)
        environment_put(unmodified, string_at(assignments, i));
    json_t *environment = environment_copy(unmodified);
    const json_t *changes = property(test, "ENVIRONMENT_MODIFICATION");
    for (size_t i = 0; i < json_array_size(changes); i++)
        modify(environment, unmodified, string_at(changes, i));
    json_decref(unmodified);
    return environment;
}

struct command listing_command(const json_t *test, char *const *more_words)
{
    const json_t *list = json_object_get(test, "command");
    size_t count = json_array_size(list);
    if (!count)
        return (struct command){0};
    char **words = NULL;
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        *APPEND(words, length) = (char *)string_at(list, i);
    do
        *APPEND(words, length) = *more_words;
    while (*more_words++);
    return (struct command){
        .words = words,
        .folder = json_string_value(property(test, "WORKING_DIRECTORY")),
        .environment = environment_of(test),
    };
}
