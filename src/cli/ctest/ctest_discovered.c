/* streamsan ctest-discovered [PATTERN WRAPPER]... -- COMMAND (list | run NAME) ARGUMENT...
 * WRAPPER and COMMAND are each a count, then that many words.
 *
 * discover_tests() uses one command both to list the tests and to run each, and a test's name is
 * known only when ctest starts it. This step lists them bare, and runs each behind the WRAPPER of
 * the first PATTERN that its name matches. */
#include "src/cli/commands.h"

#include "src/cli/base.h"
#include "src/cli/launch/child.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

/* CMake's expressions are POSIX's without counted repeats, and a backslash only ever quotes. */
static void translate_pattern(const char *pattern, struct text *posix)
{
    for (; *pattern; pattern++) {
        bool quoted = *pattern == '\\' && pattern[1];
        pattern += quoted;
        if (*pattern == '{' || (quoted && strchr("^$.[]()|?*+\\", *pattern)))
            text_puts(posix, "\\");
        text_add(posix, pattern, 1);
    }
}

static bool matches(const char *name, const char *pattern)
{
    struct text posix = {0};
    translate_pattern(pattern, &posix);
    regex_t compiled;
    if (regcomp(&compiled, text_string(&posix), REG_EXTENDED | REG_NOSUB) != 0)
        die("cannot understand the MATCHING pattern '%s'", pattern);
    bool found = regexec(&compiled, name, 0, NULL, 0) == 0;
    regfree(&compiled);
    text_free(&posix);
    return found;
}

static char *take_word(char *const **words)
{
    if (!**words)
        die("this step is for ctest to run");
    return *(*words)++;
}

struct word_list {
    char *const *start, *const *end;
};

static struct word_list take_counted(char *const **words)
{
    long count = strtol(take_word(words), NULL, 10);
    char *const *start = *words;
    while (count-- > 0)
        take_word(words);
    return (struct word_list){start, *words};
}

static struct word_list choose_wrapper(char *const *choices, const char *name)
{
    for (const char *pattern; strcmp(pattern = take_word(&choices), "--") != 0;) {
        struct word_list wrapper = take_counted(&choices);
        if (matches(name, pattern))
            return wrapper;
    }
    return (struct word_list){0};
}

void command_ctest_discovered(char *const *words)
{
    char *const *choices = words;
    while (strcmp(take_word(&words), "--") != 0)
        take_counted(&words);
    struct word_list command = take_counted(&words);
    const char *name = strcmp(take_word(&words), "run") == 0 ? take_word(&words) : NULL;
    struct word_list wrapper = name ? choose_wrapper(choices, name) : (struct word_list){0};

    char **all = NULL;
    size_t count = 0;
    while (wrapper.start != wrapper.end)
        *APPEND(all, count) = *wrapper.start++;
    if (count) {
        *APPEND(all, count) = string_printf("--label=%s", name);
        *APPEND(all, count) = "--";
    }
    while (command.start != command.end)
        *APPEND(all, count) = *command.start++;
    do
        *APPEND(all, count) = *words;
    while (*words++);
    launcher_become(all);
}
