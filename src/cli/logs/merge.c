/* streamsan report LOG_DIR...: merges the logs of processes, ranks and hosts. */
#include "src/cli/commands.h"

#include "src/cli/base.h"
#include "src/cli/conclude.h"
#include "src/cli/formats/present.h"
#include "src/cli/logs/log_reader.h"
#include "src/options/table.h"

#include <errno.h>
#include <string.h>

static void read_operands(struct session *session)
{
    json_t *seen = NULL;
    for (char *const *path = session->operands; *path; path++) {
        size_t before = json_object_size(seen);
        if (!results_read_path(&session->results, *path, &seen)) {
            results_add_problem(&session->results, "cannot read %s: %s", *path, strerror(errno));
            session->results.incomplete = true;
        } else if (json_object_size(seen) == before) {
            note(&session->options, "%s holds no%s logs (*.jsonl)", *path,
                 before ? " further" : "");
        }
    }
    json_decref(seen);
}

/* --checks and --suppressions also work after the run. */
static bool is_wanted(const struct entry *entry, void *context)
{
    struct session *session = context;
    enum kind kind = entry->record.kind;
    if (kind != KIND_COUNT && !options_check(&session->options, kind))
        return false;
    const struct suppression *rule = suppressions_match(&session->suppressions, &entry->record);
    if (!rule)
        return true;
    json_t *as_logged = json_text(rule->text);
    tally(&session->results.rule_hits, json_string_value(as_logged), entry->record.count);
    json_decref(as_logged);
    for (size_t i = 0; i < entry->sighting_count; i++)
        session->results.processes[entry->sightings[i].process].suppressed++;
    return false;
}

void command_report(char *const *words)
{
    static struct session session;
    session_configure(&session, words, FOR_REPORT);
    if (!session.operands[0])
        die("no logs to read. Usage: streamsan report [options] LOG_DIR...");
    /* These logs are not ours to pass on to an enclosing run. */
    session.outer_logs = session.options.log_dir = NULL;

    read_operands(&session);
    results_filter(&session.results, is_wanted, &session);
    present_findings(&session.results, NULL);
    present_notes(&session);
    present_problems(&session);
    present_whole_run(&session);
    present_totals(&session);

    struct ending own = {0};
    struct outcome outcome = {
        .tests = json_pack("[o]", command_result(&session, "streamsan report", own))};
    conclude(&session, &outcome, final_ending(&session, own, logs_fail(&session)));
}
