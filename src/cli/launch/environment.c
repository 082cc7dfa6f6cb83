#include "src/cli/launch/environment.h"

#include "src/cli/base.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

json_t *environment_copy(json_t *base)
{
    if (base)
        return must(json_copy(base));
    json_t *environment = must(json_object());
    for (char **assignment = environ; *assignment; assignment++)
        environment_put(environment, *assignment);
    return environment;
}

const char *environment_get(const json_t *environment, const char *name)
{
    return json_string_value(json_object_get(environment, name));
}

void environment_set(json_t *environment, const char *name, const char *value)
{
    if (!value)
        json_object_del(environment, name);
    else if (json_object_set_new_nocheck(environment, name, json_string_nocheck(value)) != 0)
        must(NULL);
}

void environment_put(json_t *environment, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    char *name = must(strndup(assignment, strcspn(assignment, "=")));
    environment_set(environment, name, equals ? equals + 1 : NULL);
    free(name);
}

void environment_extend(json_t *environment, const char *name, const char *value,
                        const char *separator, bool at_start)
{
    const char *old = environment_get(environment, name);
    if (!old || !*old) {
        environment_set(environment, name, value);
        return;
    }
    char *joined =
        string_printf("%s%s%s", at_start ? value : old, separator, at_start ? old : value);
    environment_set(environment, name, joined);
    free(joined);
}
