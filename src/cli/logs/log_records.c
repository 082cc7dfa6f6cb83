#include "src/cli/logs/log_records.h"

#include "src/cli/base.h"
#include "src/cli/logs/folding.h"
#include "src/cli/logs/log_reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A finding of this process, by its id. */
struct own_finding {
    size_t entry;
    uint64_t count;
};

struct reading {
    struct results *results;
    struct process process;
    bool has_header;
    bool counts_errors, counts_warnings; /* by its own totals */
    struct own_finding *findings;
    size_t finding_count;
    json_t *finding_index, *rule_hits, *functions;
};

/* A comparison's runs have ids that hold "/legacy-ROUND" or "/per-thread-ROUND". */
static void read_mode(struct process *process, const char *run)
{
    for (enum stream_mode mode = 0; run && mode < STREAM_MODE_COUNT; mode++) {
        char *mark = string_printf("/%s-", stream_mode_name(mode));
        const char *found = strstr(run, mark);
        if (found) {
            process->mode = mode;
            process->round = (int)strtol(found + strlen(mark), NULL, 10);
        }
        free(mark);
    }
}

static const char *read_command(struct results *results, const json_t *words)
{
    struct text command = {0};
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        text_printf(&command, "%s%s", i ? " " : "", word ? word : "");
    }
    const char *kept = results_intern(results, text_string(&command));
    text_free(&command);
    return kept;
}

static void end_process(struct reading *reading);

static void take_process(struct reading *reading, const json_t *line)
{
    /* Logs that were joined into one file hold a process after another. */
    if (reading->has_header)
        end_process(reading);
    struct results *results = reading->results;
    struct process *process = &reading->process;
    reading->has_header = true;
    process->pid = member_int(line, "pid");
    uint64_t rank;
    if (value_as_count(json_object_get(line, "rank"), &rank))
        process->rank = member_int(line, "rank");
    if (member_string(line, "host"))
        process->host = results_intern(results, member_string(line, "host"));
    process->label = results_intern(results, member_string(line, "label"));
    process->command = read_command(results, json_object_get(line, "command"));
    read_mode(process, member_string(line, "run"));
    if (member_int(line, "version") > LOG_FORMAT_VERSION) {
        results_add_problem(results,
                            "%s is from a newer streamsan (log version %d; this one reads %d). "
                            "What could be understood is included; upgrade to read all of it",
                            process->log, member_int(line, "version"), LOG_FORMAT_VERSION);
    }
}

static struct own_finding *find_own(struct reading *reading, const char *id)
{
    if (!id || !reading->findings || !json_object_get(reading->finding_index, id))
        return NULL;
    return &reading->findings[member_count(reading->finding_index, id)];
}

static void take_count(struct reading *reading, const json_t *line)
{
    struct own_finding *own = find_own(reading, member_string(line, "id"));
    if (own && member_count(line, "count") > own->count)
        own->count = member_count(line, "count");
}

static void take_finding(struct reading *reading, const json_t *line)
{
    struct results *results = reading->results;
    const struct own_finding *first = find_own(reading, member_string(line, "same_as"));
    struct filing filing = results_fold(results, line, first ? first->entry : NO_ENTRY);
    for (size_t i = 0; filing.removed != NO_ENTRY && i < reading->finding_count; i++)
        reading->findings[i].entry = filing_moves(filing, reading->findings[i].entry);
    size_t entry = filing.entry;
    /* A stored report has counted a variant with its finding already. */
    bool counted = first && first->entry == entry && json_object_get(line, "count") &&
                   !member_count(line, "count");
    const char *printed_on = member_string(line, "stderr");
    if (printed_on && results->own_stderr && strcmp(printed_on, results->own_stderr) == 0)
        results->entries[entry].shown = true;

    struct own_finding *own = find_own(reading, member_string(line, "id"));
    if (!own || own->entry != entry) {
        if (member_string(line, "id")) {
            json_object_del(reading->finding_index, member_string(line, "id"));
            counts_add(&reading->finding_index, member_string(line, "id"), reading->finding_count);
        }
        own = APPEND(reading->findings, reading->finding_count);
        *own = (struct own_finding){.entry = entry, .count = !counted};
    }
    if (member_count(line, "count") > own->count)
        own->count = member_count(line, "count");
}

/* A test runner removes its inbox once it has shown what came. One that crashed has left it. */
static void take_delivery(struct reading *reading, const json_t *line)
{
    const struct own_finding *own = find_own(reading, member_string(line, "id"));
    const char *inbox = member_string(line, "inbox"), *test = member_string(line, "test");
    if (!own || !inbox)
        return;
    struct results_entry *entry = &reading->results->entries[own->entry];
    entry->shown |= access(inbox, F_OK) != 0;
    if (test && *test)
        counts_add(&entry->tests, test, 1);
}

static void take_note(struct reading *reading, const json_t *line)
{
    if (member_string(line, "message"))
        counts_add(&reading->results->notes, member_string(line, "message"), 1);
}

static void take_suppression(struct reading *reading, const json_t *line)
{
    const char *rule = member_string(line, "rule");
    if (!rule)
        return;
    json_object_del(reading->rule_hits, rule);
    counts_add(&reading->rule_hits, rule, member_count(line, "hits"));
}

static void take_stream_zero(struct reading *reading, const json_t *line)
{
    struct results *results = reading->results;
    if (member_string(line, "fixed_by") && member_string(line, "way_out"))
        reading->process.fixed = (struct fixed_stream_zero){
            results_intern(results, member_string(line, "fixed_by")),
            results_intern(results, member_string(line, "way_out")),
            member_is_true(line, "left_alone"), member_is_true(line, "moved")};
}

static void take_progress(struct reading *reading, const json_t *line)
{
    reading->counts_errors |= member_count(line, "errors") > 0;
    reading->counts_warnings |= member_count(line, "warnings") > 0;
    reading->process.suppressed = member_count(line, "suppressed");
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        reading->process.counters[counter] = member_count(line, counter_key(counter));
}

static void take_summary(struct reading *reading, const json_t *line)
{
    take_progress(reading, line);
    reading->process.finished = true;
    json_decref(reading->functions);
    reading->functions = json_incref(json_object_get(line, "functions"));
}

static const struct {
    const char *type;
    void (*take)(struct reading *reading, const json_t *line);
} line_types[] = {
    {"process", take_process},         {"finding", take_finding},
    {"variant", take_finding},         {"count", take_count},
    {"delivery", take_delivery},       {"note", take_note},
    {"progress", take_progress},       {"summary", take_summary},
    {"suppression", take_suppression}, {"stream_zero", take_stream_zero},
};

static bool is_unreadable_count(const json_t *line, const char *key)
{
    const json_t *value = json_object_get(line, key);
    uint64_t count;
    return value && !json_is_null(value) && !value_as_count(value, &count);
}

/* Reading such a number as 0 would pass for a clean result. */
static bool has_unreadable_count(const json_t *line)
{
    static const char *const keys[] = {"version", "count",    "hits",
                                       "errors",  "warnings", "suppressed"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        found |= is_unreadable_count(line, keys[i]);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        found |= is_unreadable_count(line, counter_key(counter));
    return found;
}

bool reading_take(struct reading *reading, const json_t *line)
{
    const char *type = member_string(line, "type");
    for (size_t i = 0; type && i < COUNT_OF(line_types); i++)
        if (strcmp(type, line_types[i].type) == 0)
            line_types[i].take(reading, line);
    return !has_unreadable_count(line);
}

static void begin_process(struct reading *reading, const char *log)
{
    reading->process = (struct process){
        .log = log, .host = "?", .command = "", .rank = -1, .mode = STREAM_MODE_NONE};
    reading->findings = NULL;
    reading->finding_count = 0;
    reading->counts_errors = reading->counts_warnings = false;
    reading->finding_index = reading->rule_hits = reading->functions = NULL;
}

/* Whole lines can go missing too, as through a filter. */
static void check_against_totals(const struct reading *reading)
{
    bool has_error = false;
    for (size_t i = 0; i < reading->finding_count; i++)
        has_error |=
            reading->results->entries[reading->findings[i].entry].record.severity == SEVERITY_ERROR;
    if ((reading->counts_errors && !has_error) ||
        (reading->counts_warnings && !reading->finding_count))
        results_add_problem(reading->results, "%s counts findings whose lines it lacks",
                            reading->process.log);
}

static void end_process(struct reading *reading)
{
    struct results *results = reading->results;
    check_against_totals(reading);
    for (size_t i = 0; i < reading->finding_count; i++) {
        struct results_entry *entry = &results->entries[reading->findings[i].entry];
        size_t count = entry->occurrence_count;
        if (!count || entry->occurrences[count - 1].process != results->process_count)
            APPEND(entry->occurrences, entry->occurrence_count)->process = results->process_count;
        struct occurrence *last = &entry->occurrences[entry->occurrence_count - 1];
        last->count = add_saturating(last->count, reading->findings[i].count);
        entry->record.count = add_saturating(entry->record.count, reading->findings[i].count);
    }
    counts_add_all(&results->rule_hits, reading->rule_hits);
    counts_add_all(&results->functions, reading->functions);
    if (reading->has_header || reading->finding_count)
        *APPEND(results->processes, results->process_count) = reading->process;

    free(reading->findings);
    json_decref(reading->finding_index);
    json_decref(reading->rule_hits);
    json_decref(reading->functions);
    begin_process(reading, reading->process.log);
}

struct reading *reading_begin(struct results *results, const char *name)
{
    struct reading *reading = must(calloc(1, sizeof *reading));
    reading->results = results;
    begin_process(reading, results_intern(results, name));
    return reading;
}

bool reading_end(struct reading *reading)
{
    bool had_header = reading->has_header;
    end_process(reading);
    free(reading);
    return had_header;
}
