/* streamsan ctest-choose NAME [PATTERN COUNT WORD...]... -- COMMAND...
 * The name of a test from discover_tests() is known only when ctest starts it, so MATCHING is
 * applied here. Runs the command behind the COUNT words of the first pattern that NAME matches. */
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

void command_ctest_choose(char *const *words)
{
    char **chosen = NULL;
    size_t count = 0;
    const char *name = *words;
    for (words += name != NULL; words[0] && words[1] && strcmp(words[0], "--") != 0;) {
        bool wanted = !count && matches(name, words[0]);
        long left = strtol(words[1], NULL, 10);
        for (words += 2; left > 0 && *words; left--, words++)
            if (wanted)
                *APPEND(chosen, count) = *words;
    }
    if (!words[0] || !words[1])
        die("this step is for ctest to run");
    do
        *APPEND(chosen, count) = *++words;
    while (*words);
    launcher_become(chosen);
}
