#include "src/report/tally.h"

#include "src/output/locks.h"
#include "src/output/log.h"
#include "src/output/note.h"
#include "src/output/output.h"
#include "src/output/process.h"
#include "src/support/escape.h"
#include "src/support/map.h"
#include "src/support/shelter.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { GROUP_SUPPRESSED = SEVERITY_ERROR + 1, GROUP_COUNT };

static struct suppressions suppressions;
static struct rule_tally *rules;

static struct map by_id;
static struct tally *_Atomic first, *_Atomic *end_of_list = &first;
static _Atomic uint64_t distinct[GROUP_COUNT], error_count;

/* These stand for all findings beyond the limit. */
static struct tally overflow[] = {[SEVERITY_ERROR].severity = SEVERITY_ERROR};

bool tallies_load_rules(const char *path, struct text *error)
{
    struct text full_path = {0};
    if (path)
        process_resolve_path(&full_path, path);
    bool loaded = !path || suppressions_load(&suppressions, text_string(&full_path), error);
    text_free(&full_path);

    if (!suppressions_add_built_in(&suppressions) ||
        !(rules = calloc(suppressions.count, sizeof *rules))) {
        suppressions_free(&suppressions);
        text_puts(error, loaded ? "out of memory for the suppression rules" : "");
        return false;
    }
    for (size_t i = 0; i < suppressions.count; i++) {
        struct text json = {0};
        escape_json(&json, suppressions.rules[i].text);
        rules[i] = (struct rule_tally){.rule = &suppressions.rules[i],
                                       .json = json.bytes,
                                       .overflow.suppressed_by = &rules[i]};
    }
    return loaded;
}

struct rule_tally *tallies_rules(size_t *count)
{
    *count = suppressions.count;
    return rules;
}

struct rule_tally *tallies_match(const struct record *record)
{
    const struct suppression *rule = suppressions_match(&suppressions, record);
    return rule ? &rules[rule - suppressions.rules] : NULL;
}

void tally_count_line(struct text *out, const struct tally *tally)
{
    text_printf(out, "{\"type\":\"count\",\"id\":\"%s\",\"count\":%" PRIu64 "}\n", tally->id,
                atomic_load(&tally->count));
}

void tally_rule_line(struct text *out, const struct rule_tally *rule)
{
    text_printf(out,
                "{\"type\":\"suppression\",\"rule\":%s,\"built_in\":%s,\"hits\":%" PRIu64 "}\n",
                rule->json ? rule->json : "null", rule->rule->built_in ? "true" : "false",
                atomic_load(&rule->hits));
}

static void log_and_free(struct text *line)
{
    log_write(line, false);
    text_free(line);
}

void tallies_hit(struct rule_tally *rule)
{
    if (atomic_fetch_add_explicit(&rule->hits, 1, memory_order_relaxed))
        return;
    struct text line = {0};
    shelter_begin();
    tally_rule_line(&line, rule);
    log_and_free(&line);
    shelter_end();
}

void tallies_count(struct tally *tally)
{
    if (tally->suppressed_by) {
        tallies_hit(tally->suppressed_by);
        return;
    }
    if (tally->severity == SEVERITY_ERROR)
        atomic_fetch_add_explicit(&error_count, 1, memory_order_relaxed);
    uint64_t before = atomic_fetch_add_explicit(&tally->count, 1, memory_order_relaxed);
    /* At powers of two: a kill then loses less than half of the count. */
    if (before && !(before & (before + 1)) && *tally->id) {
        struct text line = {0};
        shelter_begin();
        tally_count_line(&line, tally);
        log_and_free(&line);
        shelter_end();
    }
}

static char *describe_place(const struct record *record)
{
    const struct frame *frame = record_user_frame(record);
    struct text text = {0};
    text_printf(&text, "%s%s", kind_name(record->kind), frame ? " in " : "");
    if (frame)
        render_frame(&text, frame);
    if (record->operation_count) {
        text_puts(&text, ": ");
        render_operation_name(&text, record->operations);
    }
    return text.bytes;
}

/* Under LOCK_FINDINGS. NULL at the limit, or if memory runs out. */
static struct tally *create(const struct resolved *resolved, struct rule_tally *rule, size_t group)
{
    struct tally *tally = distinct[group] < FINDING_LIMIT ? calloc(1, sizeof *tally) : NULL;
    if (!tally || !map_put(&by_id, resolved->id, tally)) {
        free(tally);
        return NULL;
    }
    distinct[group]++;
    tally->severity = resolved->record.severity;
    tally->suppressed_by = rule;
    if (!rule) {
        memcpy(tally->id, resolved->id_text, sizeof tally->id);
        tally->where = describe_place(&resolved->record);
    }
    *end_of_list = tally;
    end_of_list = &tally->next;
    return tally;
}

static struct tally *beyond_limit(struct rule_tally *rule, size_t group)
{
    if (rule)
        return &rule->overflow;
    if (distinct[group] < FINDING_LIMIT) {
        distinct[group]++;
        report_note("out of memory: some findings are counted but not shown");
    } else {
        report_note("%d distinct %ss were shown, which is the limit; new ones are not",
                    FINDING_LIMIT, severity_name((enum severity)group));
    }
    return &overflow[group];
}

struct tally *tallies_add(const struct resolved *resolved, bool *fresh)
{
    struct rule_tally *rule = tallies_match(&resolved->record);
    size_t group = rule ? GROUP_SUPPRESSED : resolved->record.severity;

    report_lock(LOCK_FINDINGS);
    struct tally *tally = map_get(&by_id, resolved->id);
    *fresh = !tally && (tally = create(resolved, rule, group)) && !rule;
    /* Logged under the lock, so that no update of its count can come first. */
    if (*fresh) {
        struct totals totals = tallies_totals();
        tally->shown_on = output_log_finding(&resolved->record, &totals);
    }
    report_unlock(LOCK_FINDINGS);

    if (!tally)
        tally = beyond_limit(rule, group);
    tallies_count(tally);
    return tally;
}

struct tally *tallies_first(void)
{
    return first;
}

struct totals tallies_totals(void)
{
    struct totals totals = {.errors = distinct[SEVERITY_ERROR],
                            .warnings = distinct[SEVERITY_WARNING],
                            .suppressed = distinct[GROUP_SUPPRESSED]};
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
        totals.counters[counter] = counter_total(counter);
    return totals;
}

uint64_t tallies_error_count(void)
{
    return error_count;
}

void tallies_reset(void)
{
    for (struct tally *tally = first, *next; tally; tally = next) {
        next = tally->next;
        free(tally->where);
        free(tally);
    }
    first = NULL;
    end_of_list = &first;
    map_free(&by_id);
    error_count = 0;
    for (size_t group = 0; group < GROUP_COUNT; group++)
        distinct[group] = 0;
    for (size_t i = 0; i < suppressions.count; i++)
        rules[i].hits = 0;
}
