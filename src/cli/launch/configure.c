/* From the environment and the command line to checked options. */
#include "src/cli/launch/invocation.h"

#include "src/cli/base.h"
#include "src/cli/files.h"
#include "src/cli/formats/outputs.h"
#include "src/cli/usage.h"
#include "src/options/table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void set_option(struct options *options, enum option_id id, const char *value)
{
    struct text error = {0};
    if (!option_set(options, &option_rows[id], value, FOR_RUN, &error))
        die("%s", text_string(&error));
}

void withdraw_option(struct options *options, enum option_id id)
{
    options->given &= ~(UINT64_C(1) << id);
}

/* The command and its children may change folder before they use a path. */
static void make_paths_absolute(struct options *options)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_rows[id].type != TYPE_PATH || !options_given(options, id))
            continue;
        struct text written = {0};
        option_show(options, &option_rows[id], &written);
        const char *path = text_string(&written);
        bool is_output = option_rows[id].scope == FOR_COMMANDS;
        char *whole = absolute_path(path);
        set_option(options, id, is_output && strcmp(path, "-") == 0 ? "/dev/stdout" : whole);
        free(whole);
        text_free(&written);
    }
}

static void answer_questions(const struct options *options, unsigned scope)
{
    struct text answer = {0};
    if (options->help)
        usage_help(&answer, scope);
    else if (options->version)
        text_puts(&answer, "streamsan " STREAMSAN_VERSION "\n");
    else if (options->print_suppressions)
        suppressions_print_built_in(&answer);
    else
        return;
    if (fputs(text_string(&answer), stdout) < 0 || fflush(stdout) != 0)
        die("cannot write to standard output: %s", strerror(errno));
    launcher_end((struct ending){0});
}

/* A report's options may also follow its folders. */
static char *const *gather_operands(struct options *options, char *const *words, unsigned scope)
{
    char **operands = NULL;
    size_t count = 0;
    for (;;) {
        struct text error = {0};
        int taken = options_parse_arguments(options, words, scope, &error);
        if (taken < 0)
            die("%s%s", text_string(&error),
                scope == FOR_CTEST ? " (ctest's own arguments go after --)" : "");
        bool options_ended = scope != FOR_REPORT || (taken && strcmp(words[taken - 1], "--") == 0);
        words += taken;
        if (options_ended || !*words)
            break;
        *APPEND(operands, count) = *words++;
    }
    do
        *APPEND(operands, count) = *words;
    while (*words++);
    return operands;
}

static void load_suppressions(struct invocation *invocation, unsigned scope)
{
    const char *path = invocation->options.suppressions;
    struct stat status;
    bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    if (scope != FOR_REPORT && (is_pipe || names_a_descriptor(path)))
        die("--suppressions needs a file that each process can read for itself, but %s is a pipe "
            "or a descriptor",
            path);
    struct text error = {0};
    if (!suppressions_load(&invocation->suppressions, path, &error))
        die("%s", text_string(&error));
}

void invocation_configure(struct invocation *invocation, char *const *words, unsigned scope)
{
    *invocation = (struct invocation){0};
    struct options *options = &invocation->options;
    options_set_defaults(options);
    struct text error = {0};
    bool environment_valid = options_parse(options, getenv("STREAMSAN_OPTIONS"), &error);
    invocation->outer_logs = options->run ? options->log_dir : NULL;
    invocation->operands = gather_operands(options, words, scope);
    answer_questions(options, scope);
    if (!environment_valid)
        die("%s", text_string(&error));

    if (options->caution)
        say("%s", options->caution);
    invocation->nested = options->run != NULL;
    invocation->results.verbose = options->verbose;
    make_paths_absolute(options);
    if (options->html && !options_given(options, OPTION_timeline))
        set_option(options, OPTION_timeline, "1");
    outputs_check(options);
    outputs_withdraw(options, invocation->operands);
    if (options->suppressions)
        load_suppressions(invocation, scope);
}
