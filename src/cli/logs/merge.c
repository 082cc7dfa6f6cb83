/* streamsan report LOG_DIR...: merges the logs of processes, ranks and hosts. */
#include "src/cli/commands.h"

#include "src/cli/base.h"
#include "src/cli/compare/moved_stream.h"
#include "src/cli/conclude.h"
#include "src/cli/formats/present.h"
#include "src/cli/logs/log_reader.h"
#include "src/options/table.h"

#include <errno.h>
#include <string.h>

static void read_operands(struct invocation *invocation)
{
    json_t *seen = NULL;
    for (char *const *path = invocation->operands; *path; path++) {
        size_t before = json_object_size(seen);
        if (!results_read_path(&invocation->results, *path, &seen)) {
            results_add_problem(&invocation->results, "cannot read %s: %s", *path, strerror(errno));
        } else if (json_object_size(seen) == before) {
            note(&invocation->options, "%s holds no%s logs (*.jsonl)", *path,
                 before ? " further" : "");
        }
    }
    json_decref(seen);
}

/* --checks and --suppressions also work after the run. */
static bool is_wanted(const struct results_entry *entry, void *context)
{
    struct invocation *invocation = context;
    enum kind kind = entry->record.kind;
    if (kind != KIND_COUNT && !options_check(&invocation->options, kind))
        return false;
    const struct suppression *rule = suppressions_match(&invocation->suppressions, &entry->record);
    if (!rule)
        return true;
    json_t *as_logged = json_text(rule->text);
    counts_add(&invocation->results.rule_hits, json_string_value(as_logged), entry->record.count);
    json_decref(as_logged);
    for (size_t i = 0; i < entry->occurrence_count; i++)
        invocation->results.processes[entry->occurrences[i].process].suppressed++;
    return false;
}

void command_report(char *const *words)
{
    static struct invocation invocation;
    invocation_configure(&invocation, words, FOR_REPORT);
    if (!invocation.operands[0])
        die("no logs to read. Usage: streamsan report [options] LOG_DIR...");
    /* These logs are not ours to pass on to an enclosing run. */
    invocation.outer_logs = invocation.options.log_dir = NULL;

    invocation.results.suppressions = &invocation.suppressions;
    invocation.results.joins_severities = true;
    read_operands(&invocation);
    moved_stream_excuse(&invocation.results);
    results_filter(&invocation.results, is_wanted, &invocation);
    present_findings(&invocation.results, NULL);
    present_notes(&invocation);
    present_problems(&invocation);
    present_whole_run(&invocation);
    present_totals(&invocation);

    struct ending own = {0};
    struct conclusion conclusion = {
        .tests = json_pack("[o]", command_result(&invocation, "streamsan report", own))};
    conclude(&invocation, &conclusion, final_ending(&invocation, own, logs_fail(&invocation)));
}
