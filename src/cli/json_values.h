/* Jansson's values as the command uses them: read leniently, and as tables of counts. */
#pragma once

#include "src/support/text.h"

#include <jansson.h>
#include <stdint.h>

/* Reads a whole number that is not negative. Other tools write 5 again as 5.0 or "5". */
bool value_as_count(const json_t *value, uint64_t *count);

/* An object's members. One that is missing or has another type gives NULL, 0 or false. */
const char *member_string(const json_t *object, const char *key);
uint64_t member_count(const json_t *object, const char *key);
int member_int(const json_t *object, const char *key);
bool member_is_true(const json_t *object, const char *key);

/* Adds to the number under `key`, creating the object or the member at need. */
void counts_add(json_t **counts, const char *key, uint64_t amount);
void counts_add_all(json_t **sums, json_t *counts);

/* Stops at the largest number that Jansson can hold. */
static inline uint64_t add_saturating(uint64_t first, uint64_t second)
{
    return first > INT64_MAX - second ? INT64_MAX : first + second;
}

/* A JSON string, or null, from bytes that need not be UTF-8; spelt as the logs spell it. */
json_t *json_text(const char *string);

/* Appends the value as JSON. `flags` are those of json_dumps. */
void text_add_json(struct text *out, const json_t *value, size_t flags);
