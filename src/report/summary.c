#include "src/report/summary.h"

#include "src/output/log.h"
#include "src/output/output.h"
#include "src/output/terminal.h"
#include "src/report/tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Room for the closing record with every function in it. Untouched pages cost nothing. */
enum { NAME_LIMIT = 96, BUFFER_SIZE = COUNTER_SLOTS * (NAME_LIMIT + 32), LINE_ROOM = 256 };
enum { LINES_LISTED = 20 };

static const struct options *options;
static const char *(*name_of_row)(unsigned row);
static struct text buffer;

void summary_start(const struct options *given, const char *(*function_name)(unsigned row))
{
    options = given;
    name_of_row = function_name;
    buffer.bytes = malloc(BUFFER_SIZE);
    buffer.capacity = buffer.bytes ? BUFFER_SIZE : 0;
}

static void flush_to_log(bool abrupt)
{
    log_write(&buffer, abrupt);
    buffer.length = 0;
}

static void make_room(size_t size, bool abrupt)
{
    if (buffer.length + size >= BUFFER_SIZE)
        flush_to_log(abrupt);
}

static void log_counts(bool abrupt)
{
    for (const struct tally *tally = tallies_first(); tally; tally = tally->next) {
        make_room(LINE_ROOM, abrupt);
        if (*tally->id && tally->count > 1)
            tally_count_line(&buffer, tally);
    }
    size_t count;
    const struct rule_tally *rules = tallies_rules(&count);
    for (size_t i = 0; i < count; i++) {
        size_t size = rules[i].json ? strlen(rules[i].json) + LINE_ROOM : BUFFER_SIZE;
        if (!rules[i].hits || size >= BUFFER_SIZE)
            continue;
        make_room(size, abrupt);
        tally_rule_line(&buffer, &rules[i]);
    }
    flush_to_log(abrupt);
}

static void log_totals(const struct totals *totals, bool abrupt)
{
    text_puts(&buffer, "{\"type\":\"summary\",");
    totals_json_members(&buffer, totals);
    text_puts(&buffer, ",\"functions\":{");
    const char *separator = "";
    for (unsigned row = 0; name_of_row && COUNTER_COUNT + row < COUNTER_SLOTS; row++) {
        uint64_t calls = counter_total(COUNTER_COUNT + row);
        const char *name = calls ? name_of_row(row) : NULL;
        if (!name)
            continue;
        text_printf(&buffer, "%s\"%.*s\":%" PRIu64, separator, NAME_LIMIT, name, calls);
        separator = ",";
    }
    text_puts(&buffer, "}}\n");
    flush_to_log(abrupt);
}

static void add_listed_note(const char *heading, struct text *list, size_t count,
                            struct style style)
{
    struct text note = {0};
    if (!count)
        return;
    text_printf(&note, "%s%s", heading, text_string(list));
    if (count > LINES_LISTED)
        text_printf(&note, "\nand %zu more", count - LINES_LISTED);
    render_note(&buffer, text_string(&note), style);
    text_free(&note);
    text_free(list);
}

static bool is_shown_finding(const struct tally *tally)
{
    return tally->where && !tally->same_as;
}

static void add_repeats(struct style style)
{
    struct text list = {0};
    size_t count = 0;
    for (const struct tally *tally = tallies_first(); tally; tally = tally->next) {
        if (!is_shown_finding(tally) || tally->total < 2 || count++ >= LINES_LISTED)
            continue;
        text_printf(&list, "\n%" PRIu64 " times: %s", atomic_load(&tally->total), tally->where);
        if (tally->other_sites)
            text_printf(&list, " (the same fix cures %u more pair%s of lines)",
                        atomic_load(&tally->other_sites), tally->other_sites == 1 ? "" : "s");
    }
    add_listed_note("repeats were folded:", &list, count, style);
}

/* A test framework drops what a passing test printed, and the totals alone would name no place. */
static void add_captured(struct style style)
{
    struct descriptor now = terminal_target();
    struct text list = {0};
    size_t count = 0;
    for (const struct tally *tally = tallies_first(); tally; tally = tally->next)
        if (is_shown_finding(tally) && !descriptor_same_file(&tally->shown_on, &now) &&
            count++ < LINES_LISTED)
            text_printf(&list, "\n%s: %s", severity_name(tally->severity), tally->where);
    add_listed_note("these were reported while standard error was captured; the streamsan command "
                    "shows them in full:",
                    &list, count, style);
}

static void add_unused_rules(struct style style)
{
    struct text list = {0};
    size_t total, count = 0;
    const struct rule_tally *rules = tallies_rules(&total);
    for (size_t i = 0; i < total; i++)
        if (!rules[i].rule->built_in && !rules[i].hits && count++ < LINES_LISTED)
            text_printf(&list, "\n%s:%u: %s", options->suppressions, rules[i].rule->line,
                        rules[i].rule->text);
    add_listed_note("these suppressions matched nothing:", &list, count, style);
}

void summary_print(const struct totals *totals, bool abrupt)
{
    if ((abrupt && !buffer.bytes) || !output_prints() ||
        (options->quiet && !totals->errors && !totals->warnings))
        return;
    struct style style = terminal_style();
    if (!abrupt && !options->keep_status)
        add_captured(style);
    if (!abrupt && !options->quiet) {
        add_repeats(style);
        /* A launcher knows better: a rule may have matched in another process. */
        if (!options->keep_status)
            add_unused_rules(style);
    }
    render_totals(&buffer, totals, style);
    terminal_write(&buffer, abrupt);
    buffer.length = 0;
}

void summary_log(const struct totals *totals, bool abrupt)
{
    if (abrupt && !buffer.bytes)
        return;
    buffer.length = 0;
    log_counts(abrupt);
    log_totals(totals, abrupt);
}
