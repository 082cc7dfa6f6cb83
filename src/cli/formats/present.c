#include "src/cli/formats/present.h"

#include "src/cli/base.h"
#include "src/support/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_NAMED = 8, MOST_MESSAGES = 20 };

static struct style own_style(void)
{
    return (struct style){.colour = colour_wanted(STDERR_FILENO)};
}

void note(const struct options *options, const char *format, ...)
{
    if (options->quiet)
        return;
    struct text words = {0};
    struct text out = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&words, format, arguments);
    va_end(arguments);
    render_note(&out, text_string(&words), own_style());
    show(&out);
    text_free(&words);
}

static void describe_process(struct text *out, const struct process *process)
{
    if (process->rank >= 0)
        text_printf(out, "rank %d on ", process->rank);
    else
        text_printf(out, "pid %d on ", process->pid);
    escape_text(out, process->host);
}

static void add_rest(struct text *out, size_t count)
{
    if (count > MOST_NAMED)
        text_printf(out, " and %zu more", count - MOST_NAMED);
    text_puts(out, "\n");
}

static void add_processes(struct text *out, const struct results *results,
                          const struct results_entry *entry)
{
    text_printf(out, "  in %zu of %zu processes: ", entry->occurrence_count,
                results->process_count);
    for (size_t i = 0; i < entry->occurrence_count && i < MOST_NAMED; i++) {
        text_puts(out, i ? ", " : "");
        describe_process(out, &results->processes[entry->occurrences[i].process]);
    }
    add_rest(out, entry->occurrence_count);
}

static void add_labels(struct text *out, json_t *labels)
{
    size_t named = 0;
    const char *label;
    json_t *count;
    json_object_foreach(labels, label, count)
    {
        if (named < MOST_NAMED) {
            text_puts(out, named++ ? ", " : "  in: ");
            escape_text(out, label);
        }
    }
    add_rest(out, json_object_size(labels));
}

void present_entry(const struct results *results, const struct results_entry *entry)
{
    struct text out = {0};
    struct style style = own_style();
    style.verbose = results->verbose;
    render_record(&out, &entry->record, style);
    json_t *labels = entry_labels(results, entry);
    if (json_object_size(labels))
        add_labels(&out, labels);
    bool has_rank = results->processes[entry->occurrences[0].process].rank >= 0;
    if (results->process_count > 1 && !entry_modes(results, entry) &&
        (has_rank || !json_object_size(labels)))
        add_processes(&out, results, entry);
    json_decref(labels);
    for (size_t i = 0; results->verbose && i < entry->variant_count; i++)
        render_variant(&out, &entry->variants[i], style);
    show(&out);
}

void present_findings(const struct results *results,
                      bool (*wanted)(const struct results_entry *entry))
{
    static const enum severity order[] = {SEVERITY_ERROR, SEVERITY_WARNING};
    for (size_t turn = 0; turn < COUNT_OF(order); turn++) {
        for (size_t i = 0; i < results->entry_count; i++) {
            const struct results_entry *entry = &results->entries[i];
            if (entry->record.severity == order[turn] && (!wanted || wanted(entry)))
                present_entry(results, entry);
        }
    }
}

void describe_entry(struct text *out, const struct results_entry *entry)
{
    text_printf(out, "%s: ", severity_name(entry->record.severity));
    escape_text(out, record_kind_name(&entry->record));
    const struct frame *frame = record_site(&entry->record);
    if (frame) {
        text_puts(out, " in ");
        render_frame(out, frame);
    }
}

void present_notes(const struct invocation *invocation)
{
    size_t shown = 0;
    const char *message;
    json_t *count;
    json_object_foreach(invocation->results.notes, message, count)
    {
        if (shown++ < MOST_MESSAGES)
            note(&invocation->options, "%s", message);
    }
    if (shown > MOST_MESSAGES)
        note(&invocation->options, "%zu more notes are in the --json output",
             shown - MOST_MESSAGES);
}

static void present_unfinished(const struct invocation *invocation)
{
    const struct results *results = &invocation->results;
    struct text first = {0};
    size_t count = 0;
    for (size_t i = 0; i < results->process_count; i++)
        if (!results->processes[i].finished && !count++)
            describe_process(&first, &results->processes[i]);
    if (count > 1)
        text_printf(&first, " and %zu more", count - 1);
    if (count)
        note(&invocation->options,
             "%s wrote no summary (crashed, killed, ended by a raw system call or still running): "
             "the "
             "findings so far are included, but the counts may be low",
             text_string(&first));
    text_free(&first);
}

void present_problems(const struct invocation *invocation)
{
    size_t shown = 0;
    const char *message;
    json_t *count;
    json_object_foreach(invocation->results.problems, message, count)
    {
        if (shown++ < MOST_MESSAGES)
            say("%s", message);
    }
    if (shown > MOST_MESSAGES)
        say("%zu more problems with logs are in the --json output", shown - MOST_MESSAGES);
    present_unfinished(invocation);
}

void present_whole_run(const struct invocation *invocation)
{
    const struct options *options = &invocation->options;
    if (!invocation->results.process_count) {
        if (options->require_cuda)
            say("no process made a CUDA call, and --require-cuda fails the run");
        else if (!invocation->nested && !invocation->results.incomplete)
            note(options, "no process made a CUDA call, so nothing was checked");
        return;
    }
    for (size_t i = 0; !invocation->nested && i < invocation->suppressions.count; i++) {
        const struct suppression *rule = &invocation->suppressions.rules[i];
        json_t *as_logged = json_text(rule->text);
        if (!member_count(invocation->results.rule_hits, json_string_value(as_logged)))
            note(options, "%s:%u: the suppression '%s' matched nothing", options->suppressions,
                 rule->line, rule->text);
        json_decref(as_logged);
    }
}

void present_totals(const struct invocation *invocation)
{
    const struct results *results = &invocation->results;
    if (!results->process_count || (invocation->options.quiet && !results->entry_count))
        return;
    struct totals totals = results_totals(results, NULL);
    struct text line = {0};
    struct text out = {0};
    render_totals(&line, &totals, own_style());
    text_add(&out, text_string(&line), line.length ? line.length - 1 : 0);
    text_printf(&out, "; %zu process%s\n", results->process_count,
                plural(results->process_count, "es"));
    show(&out);
    text_free(&line);
}
