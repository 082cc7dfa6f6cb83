#include "src/cli/json_values.h"

#include "src/cli/base.h"
#include "src/support/escape.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *member_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool value_as_count(const json_t *value, uint64_t *count)
{
    json_t *unquoted =
        json_is_string(value) ? json_loads(json_string_value(value), JSON_DECODE_ANY, NULL) : NULL;
    const json_t *number = unquoted ? unquoted : value;
    double real = json_number_value(number);
    bool fits = json_is_number(number) && real >= 0 &&
                (json_is_integer(number) || real < (double)INT64_MAX);
    *count = !fits                     ? 0
             : json_is_integer(number) ? (uint64_t)json_integer_value(number)
                                       : (uint64_t)real;
    json_decref(unquoted);
    return fits && (double)*count == real;
}

uint64_t member_count(const json_t *object, const char *key)
{
    uint64_t count;
    return value_as_count(json_object_get(object, key), &count) ? count : 0;
}

int member_int(const json_t *object, const char *key)
{
    uint64_t number = member_count(object, key);
    return number <= INT_MAX ? (int)number : 0;
}

bool member_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

void counts_add(json_t **counts, const char *key, uint64_t amount)
{
    if (!*counts)
        *counts = must(json_object());
    json_t *number = json_object_get(*counts, key);
    if (!number) {
        number = must(json_integer(0));
        if (json_object_set_new_nocheck(*counts, key, number) != 0)
            must(NULL);
    }
    json_integer_set(number,
                     (json_int_t)add_saturating((uint64_t)json_integer_value(number), amount));
}

json_t *json_text(const char *string)
{
    if (!string)
        return json_null();
    struct text valid = {0};
    escape_invalid_utf8(&valid, string);
    json_t *value = must(json_string(text_string(&valid)));
    text_free(&valid);
    return value;
}

void text_add_json(struct text *out, const json_t *value, size_t flags)
{
    char *dump = must(json_dumps(value, flags | JSON_ENCODE_ANY));
    escape_dumped_json(out, dump, strlen(dump));
    free(dump);
}

void counts_add_all(json_t **sums, json_t *counts)
{
    const char *key;
    json_t *value;
    json_object_foreach(counts, key, value) counts_add(sums, key, member_count(counts, key));
}
