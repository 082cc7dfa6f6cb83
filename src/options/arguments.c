/* Options on a command line: --name, --name=value and --name value. */
#include "src/options/table.h"

#include <string.h>

static const char *long_form(const char *word)
{
    if (strcmp(word, "-h") == 0)
        return "--help";
    if (strcmp(word, "-q") == 0)
        return "--quiet";
    return strcmp(word, "-V") == 0 ? "--version" : word;
}

/* A seed may be left out, so only a number is taken for one. */
static bool is_value_for(const struct option_row *row, const char *word)
{
    if (row->type == TYPE_SEED)
        return *word && !word[strspn(word, "0123456789")];
    return option_needs_value(row) && strncmp(word, "--", 2) != 0;
}

/* Returns how many words the option took, or -1. */
static int parse_option(struct options *options, char *const *words, unsigned scope,
                        struct text *error)
{
    const char *name = long_form(words[0]);
    name += strspn(name, "-");
    /* A script saved with CRLF leaves a carriage return on its last word. */
    size_t length = strcspn(name, "=\r");
    const struct option_row *row = option_require(name, length, scope, error);
    if (!row)
        return -1;
    const char *value = name[length] == '=' ? name + length + 1 : NULL;
    bool next_word = !value && words[1] && is_value_for(row, words[1]);
    if (!option_set(options, row, next_word ? words[1] : value, scope, error))
        return -1;
    return next_word ? 2 : 1;
}

int options_parse_arguments(struct options *options, char *const *words, unsigned scope,
                            struct text *error)
{
    int taken = 0;
    while (words[taken] && words[taken][0] == '-' && words[taken][1]) {
        if (strcmp(words[taken], "--") == 0)
            return taken + 1;
        int count = parse_option(options, words + taken, scope, error);
        if (count < 0)
            return -1;
        taken += count;
    }
    return taken;
}
