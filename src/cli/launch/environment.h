/* A command's environment, as a JSON object of strings that need not be UTF-8. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* A new copy of `base`, or of our own environment if that is NULL. */
json_t *environment_copy(json_t *base);

/* NULL if it is not set. */
const char *environment_get(const json_t *environment, const char *name);

/* NULL unsets it. */
void environment_set(json_t *environment, const char *name, const char *value);

/* Takes NAME=VALUE. */
void environment_put(json_t *environment, const char *assignment);

/* Joins `value` to the start or the end of what is there, with `separator` between the two. */
void environment_extend(json_t *environment, const char *name, const char *value,
                        const char *separator, bool at_start);
