/* The option table, for the parsers and for what describes the options. */
#pragma once

#include "src/options/options.h"

enum option_type {
    TYPE_FLAG,
    TYPE_CHOICE,
    TYPE_KINDS,
    TYPE_NUMBER,
    TYPE_PATH,
    TYPE_WORDS,
    TYPE_SEED
};

enum option_scope {
    FOR_LIBRARY = 1 << 0, /* STREAMSAN_OPTIONS */
    FOR_RUN = 1 << 1,
    FOR_COMPARE = 1 << 2,
    FOR_REPORT = 1 << 3,
    FOR_CTEST = 1 << 4,
    INTERNAL = 1 << 5, /* from the command to the library; never listed */
    FOR_COMMANDS = FOR_RUN | FOR_COMPARE | FOR_REPORT | FOR_CTEST,
    FOR_CHECKER = FOR_LIBRARY | FOR_RUN | FOR_COMPARE | FOR_CTEST,
};

struct option_row {
    const char *name; /* with _, as in STREAMSAN_OPTIONS */
    size_t offset;    /* in struct options */
    enum option_type type;
    unsigned scope;
    const char *const *choices; /* by value; NULL for one that cannot be asked for */
    size_t choice_count;
    int least, most;
    const char *value_name, *meaning;
};

extern const struct option_row option_rows[OPTION_COUNT];

/* The option that `word` names, in any scope, or NULL. */
const struct option_row *option_find(const char *word, size_t length);

/* Whether users of that scope are told of the option. */
bool option_is_listed(const struct option_row *row, unsigned scope);

/* The option of this scope that `word` most likely misspells, or NULL. */
const struct option_row *option_nearest(const char *word, size_t length, unsigned scope);

/* Like option_find, but only within `scope`, and says in `error` why there is none. */
const struct option_row *option_require(const char *word, size_t length, unsigned scope,
                                        struct text *error);

/* Appends the name as it is written in that scope: log_dir or --log-dir. */
void option_spell(const struct option_row *row, unsigned scope, struct text *out);

static inline bool option_needs_value(const struct option_row *row)
{
    return row->type != TYPE_FLAG && row->type != TYPE_SEED;
}

/* Sets one option; `value` is NULL if none was written. On failure, changes nothing and names the
 * cause in `error`. */
bool option_set(struct options *options, const struct option_row *row, const char *value,
                unsigned scope, struct text *error);

/* The two strings joined, in a copy that `options` owns. NULL if memory ran out. */
const char *options_keep(struct options *options, const char *first, const char *second);

/* Appends the option's value in a form that option_set reads. */
void option_show(const struct options *options, const struct option_row *row, struct text *out);

/* Applies the options at the head of a command line, up to "--" or the first other word. Returns
 * how many words it took, "--" included, or -1 with the cause in `error`. */
int options_parse_arguments(struct options *options, char *const *words, unsigned scope,
                            struct text *error);
