/* Matching findings against suppression rules, and writing a rule for a finding. */
#include "src/finding/names.h"
#include "src/finding/site_rule.h"
#include "src/finding/suppressions.h"

/* In place of a glob: the catch-all warning, and nothing else. */
static const char catch_all_rule[] = "evidence=undecided";

static bool function_matches(const char *glob, const char *function)
{
    return function && (glob_matches(glob, span_of(function)) ||
                        glob_matches(glob, function_qualified(function)));
}

static bool path_matches(const char *glob, const char *path)
{
    return path &&
           (glob_matches(glob, span_of(path)) || glob_matches(glob, span_of(path_base(path))));
}

static bool operation_matches(const char *glob, const struct record_operation *operation)
{
    if (function_matches(glob, operation->api) || function_matches(glob, operation->kernel) ||
        function_matches(glob, operation->mangled_kernel))
        return true;
    for (size_t i = 0; i < operation->frame_count; i++) {
        const struct frame *frame = &operation->frames[i];
        if (function_matches(glob, frame->function) || path_matches(glob, frame->file) ||
            path_matches(glob, frame->module))
            return true;
    }
    return false;
}

static bool library_entry_matches(const char *glob, const struct record_operation *operation)
{
    const struct frame *entry = operation_library_entry(operation);
    return entry && function_matches(glob, entry->function);
}

/* An undecided pair about a lifetime may be about a recycled block. */
static bool kind_matches(enum kind kind, const struct record *record)
{
    return kind == KIND_COUNT || kind == record->kind ||
           (kind == KIND_RACE &&
            (rule_is_also_a_race(record->rule) || record_is_catch_all(record)));
}

/* `marked` is filled when a rule first needs it. */
static bool rule_matches(const struct suppression *rule, const struct record *record,
                         struct marked_sides *marked)
{
    if (!kind_matches(rule->kind, record))
        return false;
    if (strcmp(rule->glob, catch_all_rule) == 0)
        return record_is_catch_all(record);
    if (starts_with(rule->glob, SITE_RULE_PREFIX)) {
        if (!marked->count)
            marked_sides_fill(marked, record);
        return site_rule_matches(rule->glob + strlen(SITE_RULE_PREFIX), marked);
    }
    bool entry_only = rule->built_in && rule->kind == KIND_WRONG_STREAM;
    for (size_t i = 0; i < record->operation_count; i++)
        if (entry_only ? library_entry_matches(rule->glob, &record->operations[i])
                       : operation_matches(rule->glob, &record->operations[i]))
            return true;
    return strcmp(rule->glob, "*") == 0;
}

const struct suppression *suppressions_match(const struct suppressions *set,
                                             const struct record *record)
{
    struct marked_sides marked = {0};
    size_t i = 0;
    while (i < set->count && !rule_matches(&set->rules[i], record, &marked))
        i++;
    marked_sides_free(&marked);
    return i < set->count ? &set->rules[i] : NULL;
}

void suppression_for_record(struct text *out, const struct record *record)
{
    /* The catch-all's pairs are of several kinds. */
    if (record_is_catch_all(record)) {
        text_printf(out, "*:%s", catch_all_rule);
        return;
    }
    struct marked_sides marked;
    marked_sides_fill(&marked, record);
    text_printf(out, "%s:%s", record->kind < KIND_COUNT ? kind_name(record->kind) : "*",
                SITE_RULE_PREFIX);
    site_rule_write(out, &marked);
    marked_sides_free(&marked);
}
