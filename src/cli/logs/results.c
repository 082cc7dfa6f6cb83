#include "src/cli/logs/results.h"

#include "src/cli/base.h"

#include <stdlib.h>
#include <string.h>

const char *stream_mode_name(enum stream_mode mode)
{
    return mode == STREAM_MODE_LEGACY ? "legacy" : "per-thread";
}

const char *results_intern(struct results *results, const char *string)
{
    if (!string)
        return NULL;
    if (!json_object_get(results->strings, string))
        counts_add(&results->strings, string, 0);
    return json_object_iter_key(json_object_iter_at(results->strings, string));
}

static bool is_selected(const struct process *process, const struct selection *selection)
{
    if (!selection)
        return true;
    if (selection->mode != STREAM_MODE_NONE && selection->mode != process->mode)
        return false;
    return !selection->label || (process->label && strcmp(selection->label, process->label) == 0);
}

uint64_t entry_count(const struct results *results, const struct results_entry *entry,
                     const struct selection *selection)
{
    uint64_t count = 0;
    for (size_t i = 0; i < entry->occurrence_count; i++)
        if (is_selected(&results->processes[entry->occurrences[i].process], selection))
            count = add_saturating(count, entry->occurrences[i].count);
    return count;
}

struct totals results_totals(const struct results *results, const struct selection *selection)
{
    struct totals totals = {0};
    for (size_t i = 0; i < results->entry_count; i++) {
        const struct results_entry *entry = &results->entries[i];
        if (entry_count(results, entry, selection))
            ++*(entry->record.severity == SEVERITY_ERROR ? &totals.errors : &totals.warnings);
    }
    for (size_t i = 0; i < results->process_count; i++) {
        const struct process *process = &results->processes[i];
        if (!is_selected(process, selection))
            continue;
        totals.suppressed = add_saturating(totals.suppressed, process->suppressed);
        for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
            totals.counters[counter] =
                add_saturating(totals.counters[counter], process->counters[counter]);
    }
    return totals;
}

size_t results_processes(const struct results *results, enum stream_mode mode)
{
    size_t count = 0;
    for (size_t i = 0; i < results->process_count; i++)
        count += results->processes[i].mode == mode;
    return count;
}

json_t *entry_labels(const struct results *results, const struct results_entry *entry)
{
    json_t *labels = must(entry->tests ? json_deep_copy(entry->tests) : json_object());
    for (size_t i = 0; i < entry->occurrence_count; i++) {
        const char *label = results->processes[entry->occurrences[i].process].label;
        if (label)
            counts_add(&labels, label, entry->occurrences[i].count);
    }
    return labels;
}

unsigned entry_modes(const struct results *results, const struct results_entry *entry)
{
    unsigned modes = 0;
    for (size_t i = 0; i < entry->occurrence_count; i++)
        modes |= 1U << results->processes[entry->occurrences[i].process].mode;
    return modes & ~(1U << STREAM_MODE_NONE);
}

bool entry_fails(const struct results_entry *entry, enum fail_on fail_on)
{
    return fail_on == FAIL_ON_WARNING ||
           (fail_on == FAIL_ON_ERROR && entry->record.severity == SEVERITY_ERROR);
}

bool results_fail(const struct results *results, enum fail_on fail_on)
{
    for (size_t i = 0; i < results->entry_count; i++)
        if (entry_fails(&results->entries[i], fail_on))
            return true;
    return false;
}

void record_free(const struct record *record)
{
    for (size_t i = 0; i < record->operation_count; i++)
        free((void *)record->operations[i].frames);
    free((void *)record->operations);
}

static void entry_free(struct results_entry *entry)
{
    record_free(&entry->record);
    for (size_t i = 0; i < entry->variant_count; i++)
        record_free(&entry->variants[i]);
    free(entry->variants);
    free(entry->occurrences);
    json_decref(entry->tests);
}

void results_filter(struct results *results,
                    bool (*keeps)(const struct results_entry *entry, void *context), void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < results->entry_count; i++) {
        if (keeps(&results->entries[i], context))
            results->entries[kept++] = results->entries[i];
        else
            entry_free(&results->entries[i]);
    }
    results->entry_count = kept;
}

void results_free(struct results *results)
{
    for (size_t i = 0; i < results->entry_count; i++)
        entry_free(&results->entries[i]);
    free(results->entries);
    free(results->processes);
    json_decref(results->notes);
    json_decref(results->problems);
    json_decref(results->rule_hits);
    json_decref(results->functions);
    json_decref(results->strings);
    json_decref(results->entry_index);
    json_decref(results->paths);
    *results = (struct results){0};
}
