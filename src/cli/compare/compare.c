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
    static char *words[MODE_COUNT][SHELL_WORDS];
    const struct session *session = comparison->session;
    const char *lines[MODE_COUNT] = {session->options.legacy, session->options.per_thread};
    comparison->one_build = session->operands[0] != NULL;
    if (comparison->one_build && (lines[MODE_LEGACY] || lines[MODE_PER_THREAD]))
        die("give either one COMMAND, or --legacy and --per-thread. To give those a command with "
            "arguments, quote it: --legacy './test %s'",
            session->operands[0]);
    if (!comparison->one_build && !(lines[MODE_LEGACY] && lines[MODE_PER_THREAD]))
        die("compare needs a COMMAND, or both --legacy COMMAND and --per-thread COMMAND");
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        struct command *command = &comparison->sides[mode].command;
        *command = comparison->one_build ? (struct command){.words = session->operands}
                                         : shell_command(lines[mode], words[mode]);
        if (!comparison->one_build || mode == MODE_LEGACY)
            warn_of_blind_spots(command);
    }
}

void command_compare(char *const *words)
{
    static struct session session;
    session_configure(&session, words, FOR_COMPARE);
    struct comparison comparison = {.session = &session, .hold_output = session.options.repeat > 1};
    choose_commands(&comparison);
    session_open(&session);

    comparison_run(&comparison);
    if (comparison.stop.status && !comparison.stop.started)
        session_end(&session, comparison.stop);
    bool fails = comparison_fails(&comparison);
    if (fails || !session.options.quiet || session.results.entry_count)
        comparison_present(&comparison);
    present_notes(&session);
    present_problems(&session);
    present_whole_run(&session);

    json_t *details = comparison_json(&comparison);
    const char *verdict = json_string_value(json_object_get(details, "verdict"));
    struct outcome outcome = {
        .tests = json_pack("[o]", test_result("streamsan compare", fails, verdict)),
        .comparison = details,
    };
    conclude(&session, &outcome, final_ending(&session, comparison.stop, fails));
}
