#include "src/cli/formats/outputs.h"

#include "src/cli/base.h"
#include "src/cli/logs/stored_report.h"

json_t *totals_json(const struct totals *totals)
{
    json_t *object =
        must(json_pack("{sI sI sI}", "errors", (json_int_t)totals->errors, "warnings",
                       (json_int_t)totals->warnings, "suppressed", (json_int_t)totals->suppressed));
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        json_object_set_new(object, counter_key(counter),
                            json_integer((json_int_t)totals->counters[counter]));
    return object;
}

/* Appends `,"key":value`, and takes the value over. */
static void add_member(struct text *out, const char *separator, const char *key, json_t *value)
{
    text_printf(out, "%s\"%s\":", separator, key);
    text_add_json(out, must(value), JSON_COMPACT);
    json_decref(value);
}

json_t *keys_json(json_t *set)
{
    json_t *list = must(json_array());
    const char *key;
    json_t *value;
    json_object_foreach(set, key, value) json_array_append_new(list, json_text(key));
    return list;
}

static json_t *counts_or_empty(json_t *counts)
{
    return counts ? json_incref(counts) : json_object();
}

static json_t *identity_json(const struct process *process)
{
    return must(json_pack("{ss si so}", "host", process->host, "pid", process->pid, "rank",
                          process->rank < 0 ? json_null() : json_integer(process->rank)));
}

static json_t *occurrences_json(const struct results *results, const struct results_entry *entry)
{
    json_t *list = must(json_array());
    for (size_t i = 0; i < entry->occurrence_count; i++) {
        json_t *item = identity_json(&results->processes[entry->occurrences[i].process]);
        json_object_set_new(item, "count", json_integer((json_int_t)entry->occurrences[i].count));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *modes_json(unsigned modes)
{
    json_t *list = must(json_array());
    for (enum stream_mode mode = 0; mode < STREAM_MODE_COUNT; mode++)
        if (modes & (1U << mode))
            json_array_append_new(list, json_string(stream_mode_name(mode)));
    return list;
}

static void add_finding(struct text *out, const struct results *results,
                        const struct results_entry *entry)
{
    text_puts(out, "{");
    record_json_members(out, &entry->record);
    add_member(out, ",", "processes", occurrences_json(results, entry));
    json_t *labels = entry_labels(results, entry);
    add_member(out, ",", "labels", keys_json(labels));
    json_decref(labels);
    if (entry_modes(results, entry))
        add_member(out, ",", "modes", modes_json(entry_modes(results, entry)));
    text_puts(out, ",\"variants\":[");
    for (size_t i = 0; i < entry->variant_count; i++) {
        text_puts(out, i ? ",{" : "{");
        record_json_members(out, &entry->variants[i]);
        text_puts(out, "}");
    }
    text_puts(out, "]");
    text_puts(out, "}");
}

json_t *processes_json(const struct results *results)
{
    json_t *list = must(json_array());
    for (size_t i = 0; i < results->process_count; i++) {
        const struct process *process = &results->processes[i];
        json_t *item = identity_json(process);
        json_object_update_new(item,
                               json_pack("{ss ss? sb sI}", "command", process->command, "label",
                                         process->label, "finished", process->finished, "calls",
                                         (json_int_t)process->counters[COUNTER_CALLS]));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *summary_json(const struct results *results)
{
    struct totals totals = results_totals(results, NULL);
    json_t *summary = must(json_pack("{sI}", "processes", (json_int_t)results->process_count));
    json_object_update_new(summary, totals_json(&totals));
    return summary;
}

void format_json(struct text *out, const struct conclusion *conclusion)
{
    const char *next = ",\n ";
    const struct results *results = conclusion->results;
    add_member(out, "{", "version", json_integer(REPORT_FORMAT_VERSION));
    add_member(out, next, "summary", summary_json(results));
    text_printf(out, "%s\"findings\":[", next);
    for (size_t i = 0; i < results->entry_count; i++) {
        text_puts(out, i ? ",\n  " : "\n  ");
        add_finding(out, results, &results->entries[i]);
    }
    text_puts(out, "]");
    add_member(out, next, "exit_status", json_integer(conclusion->exit_status));
    if (conclusion->comparison)
        add_member(out, next, "comparison", json_incref(conclusion->comparison));
    if (conclusion->per_test)
        add_member(out, next, "tests", json_incref(conclusion->tests));
    add_member(out, next, "processes", processes_json(results));
    add_member(out, next, "functions", counts_or_empty(results->functions));
    add_member(out, next, "suppression_hits", counts_or_empty(results->rule_hits));
    add_member(out, next, "notes", keys_json(results->notes));
    add_member(out, next, "problems", keys_json(results->problems));
    text_puts(out, "}\n");
}
