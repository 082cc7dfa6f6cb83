#include "src/options/table.h"

#include "src/support/common.h"
#include "src/support/suggest.h"

static const char *const expect_names[] = {
    [EXPECT_AUTO] = "auto",
    [EXPECT_LEGACY] = "legacy",
    [EXPECT_PER_THREAD] = "per-thread",
    [EXPECT_NON_DEFAULT] = "non-default",
    [EXPECT_ANY] = "any",
};
static const char *const fail_on_names[] = {
    [FAIL_ON_ERROR] = "error",
    [FAIL_ON_WARNING] = "warning",
    [FAIL_ON_NEVER] = "never",
};
static const char *const on_error_names[] = {
    [ON_ERROR_CONTINUE] = "continue",
    [ON_ERROR_EXIT] = "exit",
    [ON_ERROR_ABORT] = "abort",
    [ON_ERROR_TRAP] = "trap",
};
static const char *const default_stream_names[] = {
    [DEFAULT_STREAM_LEGACY] = "legacy",
    [DEFAULT_STREAM_PER_THREAD] = "per-thread",
};
static const char *const kind_names[] = {
#define KIND(constant, name, meaning) name,
#include "src/finding/kinds.def"
#undef KIND
    "all",
};

#define FLAG .type = TYPE_FLAG
#define CHOICE(names) .type = TYPE_CHOICE, .choices = (names), .choice_count = COUNT_OF(names)
#define KINDS .type = TYPE_KINDS, .choices = kind_names, .choice_count = COUNT_OF(kind_names)
#define NUMBER(low, high) .type = TYPE_NUMBER, .least = (low), .most = (high)
#define PATH .type = TYPE_PATH
#define WORDS .type = TYPE_WORDS
#define SEED .type = TYPE_SEED

const struct option_row option_rows[OPTION_COUNT] = {
#define OPTION(field, typed, where, value, help)                                                   \
    {.name = #field,                                                                               \
     .offset = offsetof(struct options, field),                                                    \
     typed,                                                                                        \
     .scope = (where),                                                                             \
     .value_name = (value),                                                                        \
     .meaning = (help)},
#include "src/options/options.def"
#undef OPTION
};

_Static_assert(OPTION_COUNT <= 64, "`given` has one bit per option");

void options_set_defaults(struct options *options)
{
    *options = (struct options){
        .checks = (1U << KIND_COUNT) - 1,
        .error_exitcode = 66,
        .shake_seed = 1,
        .repeat = 1,
    };
}

const struct option_row *option_find(const char *word, size_t length)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (name_matches(word, length, option_rows[i].name))
            return &option_rows[i];
    return NULL;
}

bool option_is_listed(const struct option_row *row, unsigned scope)
{
    return (row->scope & scope) && !(row->scope & INTERNAL);
}

const struct option_row *option_nearest(const char *word, size_t length, unsigned scope)
{
    const char *names[OPTION_COUNT];
    for (size_t i = 0; i < OPTION_COUNT; i++)
        names[i] = option_is_listed(&option_rows[i], scope) ? option_rows[i].name : NULL;
    const char *nearest = suggest_nearest(word, length, names, OPTION_COUNT);
    for (size_t i = 0; nearest && i < OPTION_COUNT; i++)
        if (names[i] == nearest)
            return &option_rows[i];
    return NULL;
}

void option_spell(const struct option_row *row, unsigned scope, struct text *out)
{
    if (scope == FOR_LIBRARY) {
        text_puts(out, row->name);
        return;
    }
    text_puts(out, "--");
    for (const char *letter = row->name; *letter; letter++)
        text_add(out, *letter == '_' ? "-" : letter, 1);
}

static const char *home_of(const struct option_row *row)
{
    if (row->scope & FOR_RUN)
        return "streamsan COMMAND";
    return row->scope & FOR_COMPARE ? "streamsan compare" : "streamsan-ctest";
}

static void explain_unknown(const char *word, size_t length, unsigned scope, struct text *error)
{
    text_printf(error, "unknown option '%s%.*s'", scope == FOR_LIBRARY ? "" : "--", (int)length,
                word);
    const struct option_row *nearest = option_nearest(word, length, scope);
    if (nearest) {
        text_puts(error, "; did you mean '");
        option_spell(nearest, scope, error);
        text_puts(error, "'?");
        return;
    }
    /* It is most likely one of ctest's, and the caller says where those go. */
    if (scope == FOR_CTEST)
        return;
    const char *lead = ". Valid options: ";
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (option_is_listed(&option_rows[i], scope)) {
            text_puts(error, lead);
            option_spell(&option_rows[i], scope, error);
            lead = ", ";
        }
    }
}

const struct option_row *option_require(const char *word, size_t length, unsigned scope,
                                        struct text *error)
{
    const struct option_row *row = option_find(word, length);
    if (row && (row->scope & scope))
        return row;
    if (!row || (row->scope & INTERNAL)) {
        explain_unknown(word, length, scope, error);
        return NULL;
    }
    option_spell(row, scope, error);
    text_printf(error, " has no meaning here; it is a command-line option of '%s'", home_of(row));
    return NULL;
}
