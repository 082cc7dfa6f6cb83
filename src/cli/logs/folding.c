#include "src/cli/logs/folding.h"

#include "src/cli/base.h"
#include "src/cli/logs/log_finding.h"
#include "src/finding/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct suppression *rule_for(const struct results *results,
                                          const struct record *record)
{
    return results->suppressions ? suppressions_match(results->suppressions, record) : NULL;
}

static bool has_backtrace(const struct record *record)
{
    bool found = false;
    for (size_t i = 0; i < record->operation_count; i++)
        found |= record->operations[i].frame_count > 0;
    return found;
}

/* A logged fingerprint stays, unless other mistakes may share it or it may hold addresses. */
static void renew_fingerprint(struct results *results, struct record *record,
                              enum identity_scope scope)
{
    if (!has_backtrace(record) ||
        (scope == WITHIN_BUILD &&
         (!record->is_of_first_release || record_is_told_by_innermost_names(record))))
        return;
    char *fingerprint = string_printf("%016" PRIx64, record_fingerprint(record, scope));
    record->fingerprint = results_intern(results, fingerprint);
    free(fingerprint);
}

static char *mistake_key(const struct results *results, const struct record *record,
                         const struct suppression *rule, enum identity_scope scope)
{
    const char *name = scope == WITHIN_BUILD ? record->id : record->fingerprint;
    return string_printf("%d %p %" PRIx64 " %s",
                         results->joins_severities ? 0 : (int)record->severity, (const void *)rule,
                         record_mistake(record, scope), has_backtrace(record) ? "" : name);
}

/* Of two processes' findings the fingerprint decides, since the order of logs differs by run. */
static bool should_lead(const struct record *record, const struct record *leader, bool is_variant)
{
    if (record->severity != leader->severity)
        return record->severity > leader->severity;
    if (record->is_of_first_release != leader->is_of_first_release)
        return leader->is_of_first_release;
    return !is_variant && strcmp(record->fingerprint, leader->fingerprint) < 0;
}

/* The entry takes the record over. */
static void add_record(struct results_entry *entry, struct record record, bool is_variant)
{
    if (should_lead(&record, &entry->record, is_variant)) {
        struct record former = entry->record;
        entry->record = record;
        entry->record.count = former.count;
        record = former;
    }
    record.count = 0;
    record.timeline = NULL;
    *APPEND(entry->variants, entry->variant_count) = record;
}

/* Both lists are in the order of the processes, and so is the result. */
static void join_occurrences(struct results_entry *entry, const struct results_entry *other)
{
    struct occurrence *left = entry->occurrences, *right = other->occurrences;
    size_t left_count = entry->occurrence_count, i = 0, j = 0;
    entry->occurrences = NULL;
    entry->occurrence_count = 0;
    while (i < left_count || j < other->occurrence_count) {
        bool from_left =
            j == other->occurrence_count || (i < left_count && left[i].process <= right[j].process);
        struct occurrence next = from_left ? left[i++] : right[j++];
        if (j < other->occurrence_count && right[j].process == next.process)
            next.count = add_saturating(next.count, right[j++].count);
        *APPEND(entry->occurrences, entry->occurrence_count) = next;
    }
    free(left);
    free(right);
}

size_t filing_moves(struct filing filing, size_t entry)
{
    return entry == filing.removed ? filing.entry : entry - (entry > filing.removed);
}

static struct filing join_entries(struct results *results, size_t one, size_t other)
{
    struct filing filing = {one < other ? one : other, one < other ? other : one};
    struct results_entry *kept = &results->entries[filing.entry];
    struct results_entry *gone = &results->entries[filing.removed];
    kept->record.count = add_saturating(kept->record.count, gone->record.count);
    kept->shown |= gone->shown;
    add_record(kept, gone->record, true);
    for (size_t i = 0; i < gone->variant_count; i++)
        add_record(kept, gone->variants[i], true);
    free(gone->variants);
    join_occurrences(kept, gone);

    const char *key;
    json_t *value;
    json_object_foreach(gone->tests, key, value)
        counts_add(&kept->tests, key, member_count(gone->tests, key));
    json_decref(gone->tests);
    memmove(gone, gone + 1, (--results->entry_count - filing.removed) * sizeof *gone);
    results->entries[results->entry_count] = (struct results_entry){0}; /* as APPEND expects */
    json_object_foreach(results->entry_index, key, value) json_integer_set(
        value, (json_int_t)filing_moves(filing, (size_t)json_integer_value(value)));
    return filing;
}

/* Whether this call path is new to the results. Release 0.1's ids differ from ours. */
static bool is_new_path(struct results *results, const struct record *record, const char *key)
{
    char *path =
        string_printf("%s %" PRIx64 " %d", key, record_path(record), record->is_of_first_release);
    bool is_new = !json_object_get(results->paths, path);
    counts_add(&results->paths, path, 1);
    free(path);
    return is_new;
}

static bool is_on_default_stream(const struct record_operation *operation)
{
    return strcmp(operation->stream, "legacy") == 0 || strcmp(operation->stream, "per-thread") == 0;
}

/* Release 0.1 did not log which conflicts one wait would order. Those of one process come nearest
 * that have one call in common, on the same side, and are between the same two streams. A call on
 * a default stream may have strayed there, and counts on either side. Returns NULL for any other
 * record, and otherwise a key for that call, to be freed. */
static char *common_call_key(const struct results *results, const struct record *record,
                             size_t side)
{
    const struct record_operation *calls = record->operations;
    if (!record->is_of_first_release || record_is_catch_all(record) ||
        record->operation_count < 2 || !calls[0].stream || !calls[1].stream ||
        strcmp(calls[0].stream, calls[1].stream) == 0 || !calls[side].frame_count ||
        (record->kind != KIND_RACE && record->kind != KIND_USE_AFTER_FREE))
        return NULL;
    struct record alone = {.kind = record->kind, .operations = &calls[side], .operation_count = 1};
    return string_printf("call %zu %" PRIx64 " %zu %s %s", results->process_count,
                         record_path(&alone), is_on_default_stream(&calls[side]) ? 0 : side,
                         calls[side].stream, calls[!side].stream);
}

struct filing results_fold(struct results *results, const json_t *line, size_t same_as)
{
    enum identity_scope scope = results->across_builds ? ACROSS_BUILDS : WITHIN_BUILD;
    struct record record = record_from_log(results, line);
    record.is_of_first_release = !json_object_get(line, "evidence");
    renew_fingerprint(results, &record, scope);
    const struct suppression *rule = rule_for(results, &record);
    char *calls[] = {common_call_key(results, &record, 0), common_call_key(results, &record, 1)};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] && json_object_get(results->entry_index, calls[i]))
            same_as = member_count(results->entry_index, calls[i]);
    if (same_as != NO_ENTRY && rule != rule_for(results, &results->entries[same_as].record))
        same_as = NO_ENTRY;

    char *key = mistake_key(results, &record, rule, scope);
    if (!json_object_get(results->entry_index, key))
        counts_add(&results->entry_index, key,
                   same_as == NO_ENTRY ? results->entry_count : same_as);
    struct filing filing = {member_count(results->entry_index, key), NO_ENTRY};
    if (!is_new_path(results, &record, key))
        record_free(&record);
    else if (filing.entry == results->entry_count)
        APPEND(results->entries, results->entry_count)->record = record;
    else
        add_record(&results->entries[filing.entry], record, same_as != NO_ENTRY);
    free(key);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (calls[i] && !json_object_get(results->entry_index, calls[i]))
            counts_add(&results->entry_index, calls[i], filing.entry);
        free(calls[i]);
    }
    return same_as == NO_ENTRY || same_as == filing.entry
               ? filing
               : join_entries(results, same_as, filing.entry);
}
