/* streamsan [options] COMMAND: runs a command under the checker and judges the run by its logs. */
#include "src/cli/commands.h"

#include "src/cli/base.h"
#include "src/cli/conclude.h"
#include "src/cli/formats/present.h"
#include "src/cli/launch/blind_spots.h"
#include "src/options/table.h"
#include "src/support/suggest.h"

#include <string.h>
#include <unistd.h>

static bool is_unshown(const struct results_entry *entry)
{
    return !entry->shown;
}

/* One process that ended well has said it all itself. */
static bool needs_totals(const struct results *results)
{
    for (size_t i = 0; i < results->entry_count; i++)
        if (is_unshown(&results->entries[i]))
            return true;
    return results->process_count != 1 || !results->processes[0].finished;
}

static void hint_at_mistake(const char *program)
{
    static const char *const subcommands[] = {"compare", "report"};
    const char *meant =
        suggest_nearest(program, strlen(program), subcommands, COUNT_OF(subcommands));
    if (meant)
        say("did you mean 'streamsan %s'? Its options go after that word", meant);
    else if (!strchr(program, '/') && access(program, X_OK) == 0)
        say("did you mean './%s'?", program);
}

void command_run(char *const *words)
{
    static struct invocation invocation;
    invocation_configure(&invocation, words, FOR_RUN);
    struct command command = {.words = invocation.operands};
    if (!command.words[0])
        die("no command to run. Usage: streamsan [options] [--] COMMAND...; see --help");
    invocation.drops_checker = warn_of_blind_spots(&command);
    invocation_open(&invocation);

    struct ending own = invocation_run(&invocation, &invocation.options, &command, SAME_PLUMBING);
    if (!own.started) {
        hint_at_mistake(command.words[0]);
        invocation_end(&invocation, own);
    }
    /* A test runner may have swallowed what the processes printed. */
    present_findings(&invocation.results, is_unshown);
    if (invocation.options.log_only)
        present_notes(&invocation);
    present_problems(&invocation);
    present_whole_run(&invocation);
    if (invocation.options.log_only || needs_totals(&invocation.results))
        present_totals(&invocation);

    struct text name = {0};
    describe_command(&name, &command);
    struct conclusion conclusion = {
        .tests = json_pack("[o]", command_result(&invocation, text_string(&name), own))};
    conclude(&invocation, &conclusion, final_ending(&invocation, own, logs_fail(&invocation)));
}
