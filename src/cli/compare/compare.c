/* streamsan compare: one build run both ways, or two builds. */
#include "src/cli/commands.h"

#include "src/cli/base.h"
#include "src/cli/compare/comparison.h"
#include "src/cli/conclude.h"
#include "src/cli/formats/present.h"
#include "src/cli/launch/blind_spots.h"
#include "src/options/table.h"

#include <string.h>
#include <unistd.h>

enum { SHELL_WORDS = 4 };

/* The path of a program runs as it is, even if it holds a space; all else goes to the shell. */
static struct command shell_command(const char *line, char *words[SHELL_WORDS])
{
    words[0] = "/bin/sh";
    words[1] = "-c";
    words[2] = (char *)line;
    words[3] = NULL;
    bool is_program = strchr(line, '/') && access(line, X_OK) == 0;
    return (struct command){.words = is_program ? words + 2 : words};
}

static void choose_commands(struct comparison *comparison)
{
    static char *words[STREAM_MODE_COUNT][SHELL_WORDS];
    const struct invocation *invocation = comparison->invocation;
    const char *lines[STREAM_MODE_COUNT] = {invocation->options.legacy,
                                            invocation->options.per_thread};
    comparison->one_build = invocation->operands[0] != NULL;
    if (comparison->one_build && (lines[STREAM_MODE_LEGACY] || lines[STREAM_MODE_PER_THREAD]))
        die("give either one COMMAND, or --legacy and --per-thread. To give those a command with "
            "arguments, quote it: --legacy './test %s'",
            invocation->operands[0]);
    if (!comparison->one_build && !(lines[STREAM_MODE_LEGACY] && lines[STREAM_MODE_PER_THREAD]))
        die("compare needs a COMMAND, or both --legacy COMMAND and --per-thread COMMAND");
    for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT; mode++) {
        struct command *command = &comparison->sides[mode].command;
        *command = comparison->one_build ? (struct command){.words = invocation->operands}
                                         : shell_command(lines[mode], words[mode]);
        if (!comparison->one_build || mode == STREAM_MODE_LEGACY)
            comparison->invocation->drops_checker |= warn_of_blind_spots(command);
    }
}

void command_compare(char *const *words)
{
    static struct invocation invocation;
    invocation_configure(&invocation, words, FOR_COMPARE);
    struct comparison comparison = {.invocation = &invocation,
                                    .hold_output = invocation.options.repeat > 1};
    choose_commands(&comparison);
    invocation_open(&invocation);

    comparison_run(&comparison);
    if (comparison.stop.status && !comparison.stop.started)
        invocation_end(&invocation, comparison.stop);
    bool fails = comparison_fails(&comparison);
    if (fails || comparison.obstacle || !invocation.options.quiet || invocation.results.entry_count)
        comparison_present(&comparison);
    present_notes(&invocation);
    present_problems(&invocation);
    present_whole_run(&invocation);

    json_t *details = comparison_json(&comparison);
    const char *verdict = json_string_value(json_object_get(details, "verdict"));
    struct conclusion conclusion = {
        .tests = json_pack(
            "[o]", test_result("streamsan compare", fails || cannot_vouch(&invocation), verdict)),
        .comparison = details,
    };
    conclude(&invocation, &conclusion, final_ending(&invocation, comparison.stop, fails));
}
