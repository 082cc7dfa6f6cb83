/* Reads and shows one option's value. */
#include "src/options/table.h"

#include "src/support/common.h"
#include "src/support/suggest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

struct option_string {
    struct option_string *next;
    char bytes[];
};

/* A value with the blanks around it left out. */
struct word {
    const char *start;
    size_t length;
};

static const char *const switch_names[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};

static struct word trim(const char *value)
{
    struct word word = {value + strspn(value, BLANKS), 0};
    word.length = strlen(word.start);
    while (word.length && strchr(BLANKS, word.start[word.length - 1]))
        word.length--;
    return word;
}

/* The word's index among the names, or -1. */
static int find_name(struct word word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && name_matches(word.start, word.length, names[i]))
            return (int)i;
    return -1;
}

static int require_name(struct word word, const char *const *names, size_t count, struct text *why)
{
    int index = find_name(word, names, count);
    if (index < 0) {
        text_printf(why, "has no value '%.*s'", (int)word.length, word.start);
        suggest_values(why, word.start, word.length, names, count);
    }
    return index;
}

static bool read_number(struct word word, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < word.length; i++) {
        unsigned digit = (unsigned)(word.start[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(*number, 10U, number) ||
            __builtin_add_overflow(*number, digit, number))
            return false;
    }
    return word.length > 0;
}

static bool set_flag(bool *flag, const char *value, struct text *why)
{
    int index = value ? require_name(trim(value), switch_names, COUNT_OF(switch_names), why) : 1;
    if (index >= 0)
        *flag = index % 2;
    return index >= 0;
}

static bool set_choice(int *choice, const struct option_row *row, const char *value,
                       struct text *why)
{
    int index = require_name(trim(value), row->choices, row->choice_count, why);
    if (index >= 0)
        *choice = index;
    return index >= 0;
}

static bool set_kinds(unsigned *kinds, const struct option_row *row, const char *value,
                      struct text *why)
{
    unsigned chosen = 0;
    for (value += strspn(value, "," BLANKS); *value; value += strspn(value, "," BLANKS)) {
        struct word word = {value, strcspn(value, "," BLANKS)};
        int kind = require_name(word, row->choices, row->choice_count, why);
        if (kind < 0)
            return false;
        chosen |= kind == KIND_COUNT ? (1U << KIND_COUNT) - 1 : 1U << kind;
        value += word.length;
    }
    if (!chosen) {
        text_puts(why, "names no kind, so nothing would be checked");
        suggest_values(why, "", 0, row->choices, row->choice_count);
        return false;
    }
    *kinds = chosen;
    return true;
}

static bool set_number(int *field, const struct option_row *row, const char *value,
                       struct text *why)
{
    uint64_t number;
    if (!read_number(trim(value), &number) || number < (uint64_t)row->least ||
        number > (uint64_t)row->most) {
        text_printf(why, "needs a number from %d to %d, not '%s'", row->least, row->most, value);
        return false;
    }
    *field = (int)number;
    return true;
}

static bool set_seed(struct options *options, const char *value, struct text *why)
{
    uint64_t seed = options->shake_seed;
    int index = 1;
    if (value && !read_number(trim(value), &seed)) {
        seed = options->shake_seed;
        index = find_name(trim(value), switch_names, COUNT_OF(switch_names));
    }
    if (index < 0) {
        text_printf(why, "needs a whole number as its seed, or 'off', not '%s'", value);
        return false;
    }
    options->shake = index % 2;
    options->shake_seed = seed;
    return true;
}

const char *options_keep(struct options *options, const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 1;
    struct option_string *string = malloc(sizeof *string + size);
    if (!string)
        return NULL;
    (void)snprintf(string->bytes, size, "%s%s", first, second);
    string->next = options->strings;
    options->strings = string;
    return string->bytes;
}

static bool set_string(struct options *options, const char **field, const char *prefix,
                       const char *value, struct text *why)
{
    const char *kept = options_keep(options, prefix, value);
    if (kept)
        *field = kept;
    else
        text_puts(why, "cannot be stored: out of memory");
    return kept;
}

static bool set_value(struct options *options, const struct option_row *row, const char *value,
                      struct text *why)
{
    void *field = (char *)options + row->offset;
    if (row->type == TYPE_FLAG)
        return set_flag(field, value, why);
    if (row->type == TYPE_SEED)
        return set_seed(options, value, why);
    if (!value || !trim(value).length) {
        text_printf(why, "needs a value (%s)", row->value_name);
        if (row->choices)
            suggest_values(why, "", 0, row->choices, row->choice_count);
        return false;
    }
    if (row->type == TYPE_CHOICE)
        return set_choice(field, row, value, why);
    if (row->type == TYPE_KINDS)
        return set_kinds(field, row, value, why);
    if (row->type == TYPE_NUMBER)
        return set_number(field, row, value, why);
    /* A shell leaves the ~ in log_dir=~/logs alone. */
    const char *home = getenv("HOME");
    if (row->type == TYPE_PATH && home && strncmp(value, "~/", 2) == 0)
        return set_string(options, field, home, value + 1, why);
    return set_string(options, field, "", value, why);
}

bool option_set(struct options *options, const struct option_row *row, const char *value,
                unsigned scope, struct text *error)
{
    struct text why = {0};
    bool done = set_value(options, row, value, &why);
    if (done) {
        options_mark_given(options, (enum option_id)(row - option_rows));
    } else {
        option_spell(row, scope, error);
        text_printf(error, " %s", text_string(&why));
    }
    text_free(&why);
    return done;
}

static void show_kinds(unsigned kinds, const struct option_row *row, struct text *out)
{
    if (kinds == (1U << KIND_COUNT) - 1)
        kinds = 1U << KIND_COUNT;
    const char *lead = "";
    for (size_t kind = 0; kind < row->choice_count; kind++) {
        if (kinds & (1U << kind)) {
            text_printf(out, "%s%s", lead, row->choices[kind]);
            lead = ",";
        }
    }
}

void option_show(const struct options *options, const struct option_row *row, struct text *out)
{
    const void *field = (const char *)options + row->offset;
    const char *string = NULL;
    switch (row->type) {
    case TYPE_FLAG:
        string = switch_names[*(const bool *)field];
        break;
    case TYPE_CHOICE:
        string = row->choices[*(const int *)field];
        break;
    case TYPE_KINDS:
        show_kinds(*(const unsigned *)field, row, out);
        break;
    case TYPE_NUMBER:
        text_printf(out, "%d", *(const int *)field);
        break;
    case TYPE_SEED:
        if (options->shake)
            text_printf(out, "%" PRIu64, options->shake_seed);
        else
            string = "off";
        break;
    case TYPE_PATH:
    case TYPE_WORDS:
        string = *(const char *const *)field;
        break;
    }
    if (string)
        text_puts(out, string);
}

void options_free(struct options *options)
{
    while (options->strings) {
        struct option_string *next = options->strings->next;
        free(options->strings);
        options->strings = next;
    }
}
