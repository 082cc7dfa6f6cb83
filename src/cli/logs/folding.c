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

/* Release 0.1 took the first frame of the user's for the site. */
static bool had_the_right_site(const struct record *record)
{
    const struct record_operation *first = record->operations;
    size_t at = 0;
    while (at < first->frame_count && first->frames[at].owner != OWNER_USER)
        at++;
    const struct frame *site = record_site(record);
    return at < first->frame_count && site == &first->frames[at] && site->function;
}

/* A logged fingerprint stays, unless it names the wrong site or may hold addresses. */
static void renew_fingerprint(struct results *results, struct record *record,
                              enum identity_scope scope)
{
    if (!has_backtrace(record) ||
        (scope == WITHIN_BUILD && (!record->is_of_first_release || had_the_right_site(record))))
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

static bool should_lead(const struct record *record, const struct record *leader)
{
    if (record->severity != leader->severity)
        return record->severity > leader->severity;
    return leader->is_of_first_release && !record->is_of_first_release;
}

/* The entry takes the record over. */
static void add_record(struct results_entry *entry, struct record record)
{
    if (should_lead(&record, &entry->record)) {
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
static void join_sightings(struct results_entry *entry, const struct results_entry *other)
{
    struct sighting *left = entry->sightings, *right = other->sightings;
    size_t left_count = entry->sighting_count, i = 0, j = 0;
    entry->sightings = NULL;
    entry->sighting_count = 0;
    while (i < left_count || j < other->sighting_count) {
        bool from_left =
            j == other->sighting_count || (i < left_count && left[i].process <= right[j].process);
        struct sighting next = from_left ? left[i++] : right[j++];
        if (j < other->sighting_count && right[j].process == next.process)
            next.count = add_saturating(next.count, right[j++].count);
        *APPEND(entry->sightings, entry->sighting_count) = next;
    }
    free(left);
    free(right);
}

size_t placement_moves(struct placement placement, size_t entry)
{
    return entry == placement.removed ? placement.entry : entry - (entry > placement.removed);
}

static struct placement join_entries(struct results *results, size_t one, size_t other)
{
    struct placement placement = {one < other ? one : other, one < other ? other : one};
    struct results_entry *kept = &results->entries[placement.entry];
    struct results_entry *gone = &results->entries[placement.removed];
    kept->record.count = add_saturating(kept->record.count, gone->record.count);
    kept->shown |= gone->shown;
    add_record(kept, gone->record);
    for (size_t i = 0; i < gone->variant_count; i++)
        add_record(kept, gone->variants[i]);
    free(gone->variants);
    join_sightings(kept, gone);

    const char *key;
    json_t *value;
    json_object_foreach(gone->tests, key, value)
        counts_add(&kept->tests, key, member_count(gone->tests, key));
    json_decref(gone->tests);
    memmove(gone, gone + 1, (--results->entry_count - placement.removed) * sizeof *gone);
    json_object_foreach(results->entry_index, key, value) json_integer_set(
        value, (json_int_t)placement_moves(placement, (size_t)json_integer_value(value)));
    return placement;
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

struct placement results_fold(struct results *results, const json_t *line, size_t same_as)
{
    enum identity_scope scope = results->across_builds ? ACROSS_BUILDS : WITHIN_BUILD;
    struct record record = record_from_log(results, line);
    record.is_of_first_release = !json_object_get(line, "site");
    renew_fingerprint(results, &record, scope);
    const struct suppression *rule = rule_for(results, &record);
    if (same_as != NO_ENTRY && rule != rule_for(results, &results->entries[same_as].record))
        same_as = NO_ENTRY;

    char *key = mistake_key(results, &record, rule, scope);
    if (!json_object_get(results->entry_index, key))
        counts_add(&results->entry_index, key,
                   same_as == NO_ENTRY ? results->entry_count : same_as);
    struct placement placement = {member_count(results->entry_index, key), NO_ENTRY};
    if (!is_new_path(results, &record, key))
        record_free(&record);
    else if (placement.entry == results->entry_count)
        APPEND(results->entries, results->entry_count)->record = record;
    else
        add_record(&results->entries[placement.entry], record);
    free(key);
    return same_as == NO_ENTRY || same_as == placement.entry
               ? placement
               : join_entries(results, same_as, placement.entry);
}
