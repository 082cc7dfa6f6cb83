/* One log: its lines, and what each type of line means. */
#include "src/cli/logs/log_reader.h"

#include "src/cli/base.h"
#include "src/cli/logs/folding.h"
#include "src/cli/logs/stored_report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Far above any real finding. It bounds the memory that a damaged file can take. */
enum { LONGEST_LINE = 16 << 20 };

/* A finding of this process, by its id. */
struct own_finding {
    size_t entry;
    uint64_t count;
};

struct reading {
    struct results *results;
    struct process process;
    bool has_header;
    size_t lines, records, bad_lines, first_bad_line;
    bool cut_short;
    bool counts_errors, counts_warnings; /* by its own totals */
    struct own_finding *findings;
    size_t finding_count;
    json_t *finding_index, *rule_hits, *functions;
};

void results_add_problem(struct results *results, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    counts_add(&results->problems, text_string(&message), 1);
    results->incomplete = true;
    text_free(&message);
}

enum line_end { END_OF_LINE, END_OF_FILE };

/* Leaves out the newline, and the zero bytes that a crashed file system leaves. */
static enum line_end read_line(FILE *log, struct text *line)
{
    char block[4096];
    size_t used = 0;
    int letter;
    line->length = 0;
    while ((letter = getc_unlocked(log)) != EOF && letter != '\n') {
        if (!letter || line->length >= LONGEST_LINE)
            continue;
        block[used++] = (char)letter;
        if (used == sizeof block) {
            text_add(line, block, used);
            used = 0;
        }
    }
    text_add(line, block, used);
    return letter == EOF ? END_OF_FILE : END_OF_LINE;
}

static const char *skip_byte_order_mark(const char *line)
{
    static const char mark[] = "\xef\xbb\xbf";
    return starts_with(line, mark) ? line + strlen(mark) : line;
}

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
    if (!id || !json_object_get(reading->finding_index, id))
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
    struct placement placement = results_fold(results, line, first ? first->entry : NO_ENTRY);
    for (size_t i = 0; placement.removed != NO_ENTRY && i < reading->finding_count; i++)
        reading->findings[i].entry = placement_moves(placement, reading->findings[i].entry);
    size_t entry = placement.entry;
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
        /* A stored report has counted a variant with its finding already. */
        bool counted = first && json_object_get(line, "count") && !member_count(line, "count");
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

static void note_bad_line(struct reading *reading)
{
    if (!reading->bad_lines++)
        reading->first_bad_line = reading->lines;
}

static void take_record(void *context, const json_t *line)
{
    struct reading *reading = context;
    const char *type = member_string(line, "type");
    for (size_t i = 0; type && i < COUNT_OF(line_types); i++)
        if (strcmp(type, line_types[i].type) == 0)
            line_types[i].take(reading, line);
    reading->records++;
    if (has_unreadable_count(line))
        note_bad_line(reading);
}

static void take_line(struct reading *reading, const struct text *bytes, enum line_end end)
{
    reading->lines++;
    const char *start = skip_byte_order_mark(text_string(bytes));
    if (!start[strspn(start, " \t\r")])
        return;
    json_t *line = json_loads(start, 0, NULL);
    if (member_string(line, "type"))
        take_record(reading, line);
    else if (end == END_OF_FILE && !line && *start == '{')
        reading->cut_short = true;
    else
        note_bad_line(reading);
    json_decref(line);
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
        size_t count = entry->sighting_count;
        if (!count || entry->sightings[count - 1].process != results->process_count)
            APPEND(entry->sightings, entry->sighting_count)->process = results->process_count;
        struct sighting *last = &entry->sightings[entry->sighting_count - 1];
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

static void describe_damage(const struct reading *reading, const char *name)
{
    struct results *results = reading->results;
    if (reading->cut_short)
        results_add_problem(results,
                            "%s is cut short in line %zu, as by a kill or a full disk; "
                            "the lines before it were read",
                            name, reading->lines);
    else if (!reading->records && !reading->bad_lines)
        results_add_problem(results, "%s is empty: its process was killed or the disk was full",
                            name);
    if (reading->bad_lines && !reading->records)
        results_add_problem(results, "%s is not a streamsan log, nor a whole JSON report", name);
    else if (reading->bad_lines)
        results_add_problem(
            results, "%s has %zu damaged line%s, from line %zu on; the others were read", name,
            reading->bad_lines, plural(reading->bad_lines, "s"), reading->first_bad_line);
    else if (reading->records && !reading->has_header)
        results_add_problem(results, "%s lacks its first line; the others were read", name);
}

/* `line` holds the first line already. */
static void take_lines(struct reading *reading, FILE *log, struct text *line, enum line_end end)
{
    take_line(reading, line, end);
    while (end != END_OF_FILE) {
        end = read_line(log, line);
        take_line(reading, line, end);
    }
}

/* The file may be a pipe, which cannot be read again. So unless its first line is a log's, all of
 * it is kept in `content`, to be tried as a report. */
static bool take_as_report(struct reading *reading, FILE *file, struct text *content)
{
    char block[4096];
    for (size_t got; (got = fread(block, 1, sizeof block, file));)
        text_add(content, block, got);
    json_t *report = json_loads(skip_byte_order_mark(text_string(content)), 0, NULL);
    bool is_report = is_stored_report(report);
    if (is_report)
        stored_report_replay(report, reading->process.log, reading->results,
                             (struct line_taker){take_record, reading});
    if (is_report && reading->bad_lines)
        results_add_problem(reading->results, "%s has a count that is no number",
                            reading->process.log);
    json_decref(report);
    return is_report;
}

static bool may_start_a_report(const struct text *line)
{
    const char *start = skip_byte_order_mark(text_string(line));
    start += strspn(start, " \t\r");
    json_t *value = json_loads(start, 0, NULL);
    bool has_type = member_string(value, "type");
    json_decref(value);
    return !has_type && (!*start || *start == '{');
}

/* Returns whether it was a log rather than a report. */
static bool take_file(struct reading *reading, FILE *file)
{
    struct text line = {0}, content = {0};
    enum line_end end = read_line(file, &line);
    bool is_log = true;
    if (!may_start_a_report(&line)) {
        take_lines(reading, file, &line, end);
    } else {
        text_printf(&content, "%s%s", text_string(&line), end == END_OF_LINE ? "\n" : "");
        is_log = !take_as_report(reading, file, &content);
    }
    if (is_log && content.length) {
        FILE *again = must(fmemopen(content.bytes, content.length, "r"));
        take_lines(reading, again, &line, read_line(again, &line));
        fclose(again);
    }
    text_free(&line);
    text_free(&content);
    return is_log;
}

void results_read_log(struct results *results, FILE *log, const char *name)
{
    struct reading reading = {.results = results};
    begin_process(&reading, results_intern(results, name));
    bool is_log = take_file(&reading, log);
    if (ferror(log))
        results_add_problem(results, "cannot read all of %s: %s", name, strerror(errno));
    else if (is_log)
        describe_damage(&reading, name);
    end_process(&reading);
}

bool run_is_within(const char *run, const char *outer)
{
    return starts_with(run, outer) && (!run[strlen(outer)] || run[strlen(outer)] == '/');
}

bool log_is_of_run(FILE *log, const char *run)
{
    struct text bytes = {0};
    read_line(log, &bytes);
    rewind(log);
    /* Most logs in a shared folder are other runs', and need no parsing to tell. */
    json_t *line = strstr(text_string(&bytes), run) ? json_loads(bytes.bytes, 0, NULL) : NULL;
    const char *own = member_string(line, "run");
    bool matches = own && run_is_within(own, run);
    json_decref(line);
    text_free(&bytes);
    return matches;
}
