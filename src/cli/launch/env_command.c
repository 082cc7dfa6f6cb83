#include "src/cli/launch/env_command.h"

#include "src/cli/base.h"
#include "src/cli/launch/preload.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

/* What one env does to LD_PRELOAD. */
struct env_call {
    char *const *command;    /* the first word after its own arguments */
    char *const *assignment; /* the word that gives LD_PRELOAD its last new value, or NULL */
    const char *value;       /* where that value starts */
    bool clears, unset;      /* it empties the environment; it leaves no LD_PRELOAD */
};

/* The long options that matter. 'M' stands for CMake's --modify, which has no short form. */
static const struct {
    const char *name;
    char letter;
} long_options[] = {{"ignore-environment", 'i'}, {"unset", 'u'}, {"chdir", 'C'},
                    {"split-string", 'S'},       {"argv0", 'a'}, {"modify", 'M'}};

static bool takes_value(char letter)
{
    return letter && strchr("uCSaM", letter);
}

static bool is_env(const char *word)
{
    return strcmp(basename(word), "env") == 0;
}

/* An empty value is taken for a wish to run without the checker. */
static void assign(struct env_call *call, const char *value)
{
    call->assignment = *value ? call->command : NULL;
    call->value = value;
    call->unset = !*value;
}

static void apply_option(struct env_call *call, char letter, const char *value)
{
    static const char set[] = "LD_PRELOAD=set:";
    bool modifies = letter == 'M' && starts_with(value, "LD_PRELOAD=");
    if (letter == 'i' || (letter == 'S' && starts_with(value, "-i")))
        call->clears = true;
    else if (modifies && starts_with(value, set))
        assign(call, value + strlen(set));
    else if ((letter == 'u' && strcmp(value, "LD_PRELOAD") == 0) ||
             (letter == 'S' && strstr(value, "LD_PRELOAD")) ||
             (modifies && strstr(value, "=unset:")))
        call->unset = true;
}

/* `attached` is the rest of the option's word, or NULL if its value would be the next word. */
static void take_option(struct env_call *call, char letter, const char *attached)
{
    if (takes_value(letter) && !attached && call->command[1])
        attached = *++call->command;
    apply_option(call, letter, attached ? attached : "");
}

/* Like env, accepts the start of a name. */
static void read_long_option(struct env_call *call, const char *name)
{
    size_t length = strcspn(name, "=");
    for (size_t i = 0; length && i < COUNT_OF(long_options); i++)
        if (strncmp(long_options[i].name, name, length) == 0)
            take_option(call, long_options[i].letter, name[length] ? name + length + 1 : NULL);
}

static void read_short_options(struct env_call *call, const char *letters)
{
    if (!*letters)
        take_option(call, 'i', NULL);
    for (; *letters && !takes_value(*letters); letters++)
        take_option(call, *letters, NULL);
    if (*letters)
        take_option(call, *letters, letters[1] ? letters + 1 : NULL);
}

static struct env_call read_call(char *const *env)
{
    struct env_call call = {.command = env + 1};
    for (const char *word; (word = *call.command); call.command++) {
        if (starts_with(word, "--"))
            read_long_option(&call, word + 2);
        else if (word[0] == '-')
            read_short_options(&call, word + 1);
        else if (starts_with(word, "LD_PRELOAD="))
            assign(&call, strchr(word, '=') + 1);
        else if (!strchr(word, '='))
            break;
    }
    return call;
}

char **env_command_keep_checker(char *const *words, const char *folder)
{
    char **copy = NULL;
    size_t count = 0;
    for (struct env_call call = {0}; *words; words++) {
        if (words == call.assignment) {
            char *list = preload_with_checker(call.value, folder);
            *APPEND(copy, count) =
                string_printf("%.*s%s", (int)(call.value - *words), *words, list);
            free(list);
            continue;
        }
        *APPEND(copy, count) = must(strdup(*words));
        if (is_env(*words) && (!call.command || words >= call.command))
            call = read_call(words);
    }
    *APPEND(copy, count) = NULL;
    return copy;
}

const char *env_command_obstacle(char *const *words)
{
    while (*words) {
        struct env_call call =
            is_env(*words) ? read_call(words) : (struct env_call){.command = words + 1};
        if (call.clears)
            return "clears the environment, and the checker with it; put streamsan after it";
        if (call.unset)
            return "replaces the checker's LD_PRELOAD; put streamsan after it";
        words = call.command;
    }
    return NULL;
}

char *const *env_command_skip(char *const *words)
{
    while (*words && is_env(*words))
        words = read_call(words).command;
    return words;
}
