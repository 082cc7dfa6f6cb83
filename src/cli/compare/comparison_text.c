/* A comparison as text: the verdict, the findings that differ, the table, and the rest. */
#include "src/cli/compare/comparison.h"

#include "src/cli/base.h"
#include "src/cli/formats/present.h"
#include "src/support/escape.h"

#include <inttypes.h>
#include <string.h>

enum { TITLE_WIDTH = 30, NARROWEST_COLUMN = 10 };

enum row_id {
    ROW_HEAD,
    ROW_STATUS,
    ROW_FAILED,
    ROW_WITH_FINDINGS,
    ROW_BARE,
    ROW_ERRORS,
    ROW_WARNINGS,
    ROW_ONLY_HERE,
    ROW_IN_BOTH,
    ROW_LEGACY_CALLS,
    ROW_PER_THREAD_CALLS,
    ROW_CREATED_CALLS,
    ROW_LAUNCHES,
    ROW_UNCHECKED_CALLS,
    ROW_COUNT
};

static const char *const row_titles[ROW_COUNT] = {
    [ROW_HEAD] = "",
    [ROW_STATUS] = "exit status",
    [ROW_FAILED] = "failed runs",
    [ROW_WITH_FINDINGS] = "runs with findings",
    [ROW_BARE] = "failed without the checker",
    [ROW_ERRORS] = "errors",
    [ROW_WARNINGS] = "warnings",
    [ROW_ONLY_HERE] = "findings only in this mode",
    [ROW_IN_BOTH] = "findings in both",
    [ROW_LEGACY_CALLS] = "calls on the legacy stream",
    [ROW_PER_THREAD_CALLS] = "calls on per-thread streams",
    [ROW_CREATED_CALLS] = "calls on created streams",
    [ROW_LAUNCHES] = "kernel launches",
    [ROW_UNCHECKED_CALLS] = "calls unchecked",
};

static void add_endings(struct text *cell, const struct trials *trials)
{
    const char *ending;
    json_t *count;
    json_object_foreach(trials->endings, ending, count)
        text_printf(cell, "%s%s", cell->length ? ", " : "", ending);
}

static void add_rate(struct text *cell, int count, int runs)
{
    if (runs)
        text_printf(cell, "%d of %d", count, runs);
    if (runs > 1)
        text_printf(cell, " (%.3g%%)", 100.0 * count / runs);
}

static void fill_column(struct text cells[ROW_COUNT], const struct comparison *comparison,
                        enum stream_mode mode)
{
    const struct trials *checked = &comparison->sides[mode].checked;
    const struct trials *bare = &comparison->sides[mode].bare;
    struct totals totals =
        results_totals(&comparison->invocation->results, &(struct selection){.mode = mode});
    text_puts(&cells[ROW_HEAD], stream_mode_name(mode));
    add_endings(&cells[ROW_STATUS], checked);
    if (comparison->invocation->options.repeat > 1) {
        add_rate(&cells[ROW_FAILED], checked->failures, checked->runs);
        add_rate(&cells[ROW_WITH_FINDINGS], comparison_runs_with_findings(comparison, mode),
                 checked->runs);
    }
    add_rate(&cells[ROW_BARE], bare->failures, bare->runs);
    const uint64_t numbers[ROW_COUNT] = {
        [ROW_ERRORS] = totals.errors,
        [ROW_WARNINGS] = totals.warnings,
        [ROW_ONLY_HERE] = comparison_count_only_in(comparison, mode),
        [ROW_IN_BOTH] = comparison_count_only_in(comparison, STREAM_MODE_NONE),
        [ROW_LEGACY_CALLS] = totals.counters[COUNTER_LEGACY_CALLS],
        [ROW_PER_THREAD_CALLS] = totals.counters[COUNTER_PER_THREAD_CALLS],
        [ROW_CREATED_CALLS] = totals.counters[COUNTER_CREATED_CALLS],
        [ROW_LAUNCHES] = totals.counters[COUNTER_LAUNCHES],
        [ROW_UNCHECKED_CALLS] = totals.counters[COUNTER_UNCHECKED_CALLS],
    };
    for (enum row_id row = ROW_ERRORS; row < ROW_COUNT; row++)
        if (numbers[row] || row != ROW_UNCHECKED_CALLS)
            text_printf(&cells[row], "%" PRIu64, numbers[row]);
}

static int column_width(const struct text cells[ROW_COUNT])
{
    size_t width = NARROWEST_COLUMN;
    for (enum row_id row = 0; row < ROW_COUNT; row++)
        width = cells[row].length > width ? cells[row].length : width;
    return (int)width;
}

static const char *cell_or_dash(const struct text *cell)
{
    return cell->length ? cell->bytes : "-";
}

static void present_table(const struct comparison *comparison)
{
    struct text left[ROW_COUNT] = {{0}};
    struct text right[ROW_COUNT] = {{0}};
    fill_column(left, comparison, STREAM_MODE_LEGACY);
    fill_column(right, comparison, STREAM_MODE_PER_THREAD);
    int left_width = column_width(left);
    int right_width = column_width(right);
    struct text out = {0};
    text_puts(&out, "\n");
    for (enum row_id row = 0; row < ROW_COUNT; row++) {
        if (left[row].length || right[row].length)
            text_printf(&out, "  %-*s%*s  %*s\n", TITLE_WIDTH, row_titles[row], left_width,
                        cell_or_dash(&left[row]), right_width, cell_or_dash(&right[row]));
        text_free(&left[row]);
        text_free(&right[row]);
    }
    show(&out);
}

static void present_group(const struct comparison *comparison, enum stream_mode mode,
                          const char *heading)
{
    const struct results *results = &comparison->invocation->results;
    if (!comparison_count_only_in(comparison, mode))
        return;
    struct text out = {0};
    text_printf(&out, "\n%s:\n", heading);
    show(&out);
    for (size_t i = 0; i < results->entry_count; i++)
        if (comparison_only_in(comparison, &results->entries[i], mode))
            present_entry(results, &results->entries[i]);
}

/* What the move may have caused gets only a line. */
static void present_unproven(const struct comparison *comparison)
{
    const struct results *results = &comparison->invocation->results;
    size_t listed = 0;
    for (size_t i = 0; i < results->entry_count; i++) {
        struct text out = {0};
        const struct results_entry *entry = &results->entries[i];
        if (!comparison_is_unproven(comparison, entry))
            continue;
        text_puts(&out, listed++ ? "" : "\nIn one run only, which proves no difference:\n");
        if (entry->by_moving) {
            text_puts(&out, "  ");
            describe_entry(&out, entry);
            text_puts(&out, "\n");
        }
        show(&out);
        if (!entry->by_moving)
            present_entry(results, entry);
    }
}

static void present_failure_output(const struct comparison *comparison, enum stream_mode mode)
{
    const struct trials *checked = &comparison->sides[mode].checked;
    if (!checked->failure_output.length)
        return;
    struct text out = {0};
    text_printf(&out, "\nThe end of the output of %s run %d, which failed:\n",
                stream_mode_name(mode), checked->first_failed_round);
    const char *end = checked->failure_output.bytes + checked->failure_output.length;
    for (const char *line = checked->failure_output.bytes; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *line_end = newline ? newline : end;
        text_puts(&out, "  | ");
        escape_bytes(&out, line, (size_t)(line_end - line));
        text_puts(&out, "\n");
        line = line_end + 1;
    }
    show(&out);
}

static void explain_failure(const struct comparison *comparison, enum stream_mode mode)
{
    const struct mode_runs *side = &comparison->sides[mode];
    const struct options *options = &comparison->invocation->options;
    const char *what = comparison->one_build        ? "command, as it was built,"
                       : mode == STREAM_MODE_LEGACY ? "legacy command"
                                                    : "per-thread command";
    bool told = comparison->one_build && mode == STREAM_MODE_PER_THREAD &&
                comparison->sides[STREAM_MODE_LEGACY].bare.runs;
    if (side->bare.failures && !told)
        say("the %s fails without the checker too (%d of %d run%s)", what, side->bare.failures,
            side->bare.runs, plural((unsigned)side->bare.runs, "s"));
    else if (side->bare.runs && !told)
        say("the %s does not fail without the checker (%d run%s)", what, side->bare.runs,
            plural((unsigned)side->bare.runs, "s"));
    if (side->checked.failures && options->shake)
        say("the first %s failure had --shake=%" PRIu64, stream_mode_name(mode),
            seed_of_round(options, side->checked.first_failed_round));
}

/* Sides that did not really differ would agree and prove nothing. */
static void doubt_build(const struct comparison *comparison, enum stream_mode mode)
{
    const struct invocation *invocation = comparison->invocation;
    struct totals totals = results_totals(&invocation->results, &(struct selection){.mode = mode});
    bool legacy = mode == STREAM_MODE_LEGACY;
    uint64_t own = totals.counters[legacy ? COUNTER_LEGACY_CALLS : COUNTER_PER_THREAD_CALLS];
    uint64_t other = totals.counters[legacy ? COUNTER_PER_THREAD_CALLS : COUNTER_LEGACY_CALLS];
    if (invocation->results.process_count && !results_processes(&invocation->results, mode))
        say("the %s side made no CUDA call", stream_mode_name(mode));
    else if (other && comparison->one_build)
        note(&invocation->options,
             "%" PRIu64 " call%s of the %s side stayed on the other default stream: explicit "
             "handles, such as Thrust's, and NVIDIA's libraries are not changed",
             other, plural(other, "s"), stream_mode_name(mode));
    else if (other && !own)
        note(&invocation->options,
             "the %s side used only the other default stream: is it the right build?",
             stream_mode_name(mode));
}

void comparison_present(const struct comparison *comparison)
{
    struct text verdict = {0};
    comparison_verdict(comparison, &verdict);
    say("%s%s", comparison->stop.status ? "interrupted; so far, " : "", text_string(&verdict));
    text_free(&verdict);
    present_group(comparison, STREAM_MODE_PER_THREAD, "Only with per-thread default streams");
    present_group(comparison, STREAM_MODE_LEGACY, "Only with the legacy default stream");
    present_group(comparison, STREAM_MODE_NONE, "In both modes");
    present_unproven(comparison);
    for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT; mode++)
        present_failure_output(comparison, mode);
    /* Two runs that were alike make no table. */
    if (comparison->obstacle && comparison->obstacle->fixed.left_alone) {
        present_totals(comparison->invocation);
        return;
    }
    present_table(comparison);
    for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT; mode++) {
        explain_failure(comparison, mode);
        doubt_build(comparison, mode);
    }
    if (comparison->one_build && !comparison->obstacle && !comparison_statuses_agree(comparison))
        note(&comparison->invocation->options,
             "code that #ifdef chooses by default stream keeps the branch that it was built with, "
             "and can fail for that alone; if there is any, compare two builds");
}
