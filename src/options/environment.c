/* STREAMSAN_OPTIONS: name=value items, parted by colons, commas, semicolons or white space. */
#include "src/options/table.h"
#include "src/support/common.h"

#include <string.h>

#define SPACES " \t"
#define LINE_ENDS "\r\n"
#define SEPARATORS ":,;" SPACES LINE_ENDS
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
#define PLAIN_LETTERS NAME_LETTERS "0123456789./"

static const char *skip_to_item(const char *at)
{
    for (;;) {
        at += strspn(at, SEPARATORS);
        if (*at == '#')
            at += strcspn(at, LINE_ENDS);
        else if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            at += strlen(BYTE_ORDER_MARK);
        else
            return at;
    }
}

static bool ends_word(char letter)
{
    return !letter || strchr(SEPARATORS, letter);
}

/* The bare words that end an unquoted path or label. This list never grows: one more name would
 * cut short a value that parses today, such as "log_dir=/tmp/my guard". */
static const enum option_id value_enders[] = {
    OPTION_expect,         OPTION_checks,   OPTION_suppressions,   OPTION_fail_on,
    OPTION_error_exitcode, OPTION_on_error, OPTION_require_cuda,   OPTION_quiet,
    OPTION_log_dir,        OPTION_label,    OPTION_default_stream, OPTION_shake,
    OPTION_blame,          OPTION_exact,    OPTION_keep_status,    OPTION_log_only,
};

static bool is_free_text(const struct option_row *row)
{
    return row->type == TYPE_PATH || row->type == TYPE_WORDS;
}

/* Whether the text after a separator is another item rather than more of this option's value. */
static bool starts_item(const struct option_row *row, const char *at)
{
    if (!*at || *at == '#')
        return true;
    at += strspn(at, "-");
    size_t length = strspn(at, NAME_LETTERS);
    if (length && at[length + strspn(at + length, SPACES)] == '=')
        return true;
    const struct option_row *named = ends_word(at[length]) ? option_find(at, length) : NULL;
    if (!is_free_text(row))
        return named && (named->scope & FOR_LIBRARY);
    for (size_t i = 0; i < COUNT_OF(value_enders); i++)
        if (named == &option_rows[value_enders[i]])
            return true;
    return false;
}

static size_t bare_value_length(const struct option_row *row, const char *value)
{
    size_t length = strcspn(value, SEPARATORS);
    if (!is_free_text(row) && row->type != TYPE_KINDS)
        return length;
    for (;;) {
        size_t gap = strspn(value + length, SEPARATORS);
        if (memchr(value + length, '\n', gap) || starts_item(row, value + length + gap))
            return length;
        length += gap + strcspn(value + length + gap, SEPARATORS);
    }
}

/* The flag that a word inside a value may have been meant as, or NULL. Folder names often hold
 * spaces, so a near miss counts only after other separators, or with leading hyphens. */
static const struct option_row *flag_resembling(const char *word, bool after_space)
{
    size_t hyphens = strspn(word, "-");
    size_t length = strcspn(word + hyphens, SEPARATORS);
    const struct option_row *row = option_find(word + hyphens, length);
    if (!row && (hyphens || !after_space))
        row = option_nearest(word + hyphens, length, FOR_LIBRARY);
    return row && option_is_listed(row, FOR_LIBRARY) && !option_needs_value(row) ? row : NULL;
}

/* "log_dir=out:thorough" names a folder, which is seldom what its writer meant. */
static void caution_about_flags(struct options *options, const struct option_row *row,
                                const char *value)
{
    for (const char *at = value; *(at += strcspn(at, SEPARATORS));) {
        bool after_space = strspn(at, SPACES) == strspn(at, SEPARATORS);
        at += strspn(at, SEPARATORS);
        const struct option_row *flag = flag_resembling(at, after_space);
        if (!flag)
            continue;
        struct text words = {0};
        text_printf(&words,
                    "STREAMSAN_OPTIONS: all of '%s' is taken as the value of %s. If you meant the "
                    "option '%s', write %s=1; if not, put the value in quotes",
                    value, row->name, flag->name, flag->name);
        options->caution = options_keep(options, "", text_string(&words));
        text_free(&words);
        return;
    }
}

/* Within quotes, the quote mark written twice stands for itself. NULL if it is never closed. */
static const char *read_quoted(const char *at, struct text *value)
{
    char quote = *at++;
    for (; *at; at++) {
        if (*at == quote && *++at != quote)
            return at;
        text_add(value, at, 1);
    }
    return NULL;
}

/* Returns the text after the value, or NULL with the cause in `error`. */
static const char *read_value(const struct option_row *row, const char *at, struct text *value,
                              struct text *error)
{
    if (*at != '"' && *at != '\'') {
        size_t length = bare_value_length(row, at);
        text_add(value, at, length);
        return at + length;
    }
    at = read_quoted(at, value);
    if (!at)
        text_printf(error, "%s has a quote that is never closed", row->name);
    return at;
}

/* Where the value after a name starts, or NULL if none is written. */
static const char *find_value(const struct option_row *row, const char *after_name)
{
    const char *at = after_name + strspn(after_name, SPACES);
    if (*at != '=')
        return option_needs_value(row) && at > after_name && !starts_item(row, at) ? at : NULL;
    const char *value = at + 1 + strspn(at + 1, SPACES);
    /* In "log_dir= quiet=1" the value is missing. */
    return value > at + 1 && starts_item(row, value) ? at + 1 : value;
}

/* Returns the text after the item, or NULL with the cause in `error`. */
static const char *parse_item(struct options *options, const char *at, struct text *error)
{
    at += strspn(at, "-");
    size_t length = strcspn(at, "=" SEPARATORS);
    const struct option_row *row = option_require(at, length, FOR_LIBRARY, error);
    if (!row)
        return NULL;
    const char *start = find_value(row, at + length);
    if (!start)
        return option_set(options, row, NULL, FOR_LIBRARY, error) ? at + length : NULL;

    struct text value = {0};
    at = read_value(row, start, &value, error);
    if (at && !option_set(options, row, text_string(&value), FOR_LIBRARY, error))
        at = NULL;
    if (at && is_free_text(row) && *start != '"' && *start != '\'')
        caution_about_flags(options, row, text_string(&value));
    /* A launcher writes these after its own log_dir. A process that logs elsewhere may be out of
     * its reach, so it answers for itself too. */
    if (row == &option_rows[OPTION_log_dir])
        options->keep_status = options->log_only = options->temporary_logs = false;
    text_free(&value);
    return at;
}

bool options_parse(struct options *options, const char *text, struct text *error)
{
    struct text cause = {0};
    const char *at = skip_to_item(text ? text : "");
    while (at && *at) {
        at = parse_item(options, at, &cause);
        if (at)
            at = skip_to_item(at);
    }
    if (!at)
        text_printf(error, "STREAMSAN_OPTIONS: %s", text_string(&cause));
    text_free(&cause);
    return at != NULL;
}

static void write_value(const char *value, struct text *out)
{
    if (!value[strspn(value, PLAIN_LETTERS)]) {
        text_puts(out, value);
        return;
    }
    text_puts(out, "'");
    for (; *value; value++)
        text_add(out, *value == '\'' ? "''" : value, *value == '\'' ? 2 : 1);
    text_puts(out, "'");
}

void options_format(const struct options *options, struct text *out)
{
    const char *lead = "";
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_row *row = &option_rows[id];
        if (!(row->scope & FOR_LIBRARY) || !options_given(options, id))
            continue;
        struct text value = {0};
        option_show(options, row, &value);
        if (value.length) {
            text_printf(out, "%s%s=", lead, row->name);
            write_value(text_string(&value), out);
            lead = ":";
        }
        text_free(&value);
    }
}
