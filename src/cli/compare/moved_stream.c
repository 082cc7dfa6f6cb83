#include "src/cli/compare/moved_stream.h"

#include <string.h>

/* Whether a rebuild would have the finding too, in a process where some calls stayed on the old
 * default stream by its handle. Calls that stay on the legacy stream only add order between
 * created streams and the moved ones, so a conflict between those two kinds is real. */
static bool survives_rebuild(const struct record *record, const struct process *process)
{
    if (process->fixed.left_alone || process->mode != STREAM_MODE_PER_THREAD)
        return false;
    bool has_created_stream = false;
    for (size_t i = 0; i < record->operation_count; i++) {
        const char *stream = record->operations[i].stream;
        if (stream && strcmp(stream, stream_mode_name(STREAM_MODE_LEGACY)) == 0)
            return false;
        has_created_stream |= stream && strcmp(stream, stream_mode_name(process->mode)) != 0;
    }
    return has_created_stream;
}

static bool may_be_by_moving(const struct results *results, const struct results_entry *entry)
{
    for (size_t i = 0; i < entry->occurrence_count; i++) {
        const struct process *process = &results->processes[entry->occurrences[i].process];
        if (!process->fixed.moved || survives_rebuild(&entry->record, process))
            return false;
    }
    return entry_modes(results, entry) != (1U << STREAM_MODE_COUNT) - 1;
}

void moved_stream_excuse(struct results *results)
{
    for (size_t i = 0; i < results->entry_count; i++) {
        struct results_entry *entry = &results->entries[i];
        entry->by_moving = may_be_by_moving(results, entry);
        if (!entry->by_moving)
            continue;
        entry->record.severity = SEVERITY_WARNING;
        entry->record.doubt =
            "the comparison moved stream 0 under code that was built for the other";
        entry->record.hint = "Moving stream 0 may be the only cause. Compare two builds.";
    }
}

const struct process *moved_stream_process(const struct results *results, bool left_alone)
{
    for (size_t i = 0; i < results->process_count; i++)
        if (results->processes[i].fixed.by && results->processes[i].fixed.left_alone == left_alone)
            return &results->processes[i];
    return NULL;
}
