#include "src/report/tally.h"

#include "src/finding/identity.h"
#include "src/finding/sides.h"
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

enum { GROUP_SUPPRESSED = SEVERITY_ERROR + 1, GROUP_VARIANTS, GROUP_COUNT };

static struct suppressions suppressions;
static struct rule_tally *rules;

/* Tallies by record_path, and by record_mistake. Suppressed ones are only in the second.
 * The third is by the streams of a conflict and the lines between which their wait is missing. */
static struct map by_id, by_mistake, by_meeting;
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

static struct tally *finding_of(struct tally *tally)
{
    while (tally && tally->same_as)
        tally = tally->same_as;
    return tally;
}

void tallies_count(struct tally *tally, const struct encounter *encounter)
{
    if (tally->suppressed_by) {
        tallies_hit(tally->suppressed_by);
        return;
    }
    if (encounter && *tally->id)
        encounters_add(encounter, finding_of(tally));
    atomic_fetch_add_explicit(&finding_of(tally)->total, 1, memory_order_relaxed);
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

/* What tallies_add works out before it takes the lock. */
struct arrival {
    struct resolved *resolved;
    const struct encounter *encounter;
    struct rule_tally *rule;
    uint64_t mistake, meeting;
};

/* NULL at the group's limit, or if memory runs out. */
static struct tally *create(const struct arrival *arrival, size_t group)
{
    struct tally *tally = distinct[group] < FINDING_LIMIT ? calloc(1, sizeof *tally) : NULL;
    if (!tally || !(arrival->rule ? map_put(&by_mistake, arrival->mistake, tally)
                                  : map_put(&by_id, arrival->resolved->id, tally))) {
        free(tally);
        return NULL;
    }
    distinct[group]++;
    tally->severity = arrival->resolved->record.severity;
    tally->suppressed_by = arrival->rule;
    if (!arrival->rule)
        memcpy(tally->id, arrival->resolved->id_text, sizeof tally->id);
    return tally;
}

/* Readers of the list take no lock, so a tally joins it only when it is complete. */
static void list(struct tally *tally)
{
    *end_of_list = tally;
    end_of_list = &tally->next;
}

/* A suppressed finding stays apart from all others: it must not hide one that no rule covers. */
static struct tally *add_suppressed(const struct arrival *arrival)
{
    struct tally *tally = map_get(&by_mistake, arrival->mistake);
    if (!tally && (tally = create(arrival, GROUP_SUPPRESSED)))
        list(tally);
    return tally;
}

/* An error for a mistake that had only a warning is shown too, and takes the warning's place. */
static void become_finding(struct tally *tally, const struct record *record, struct tally *warning)
{
    struct text where = {0};
    render_summary(&where, record);
    tally->where = where.bytes;
    if (!warning)
        return;
    tally->total = warning->total;
    tally->other_sites = warning->other_sites;
    warning->same_as = tally;
    distinct[SEVERITY_WARNING]--;
}

/* The finding at other sites that one fix would cure with this one, or NULL. */
static struct tally *with_same_fix(const struct arrival *arrival)
{
    struct tally *tally = arrival->meeting ? map_get(&by_meeting, arrival->meeting) : NULL;
    if (!tally && arrival->encounter)
        tally = encounters_find(arrival->encounter);
    return finding_of(tally);
}

static struct tally *add_path(const struct arrival *arrival, enum novelty *novelty)
{
    struct record *record = &arrival->resolved->record;
    struct tally *same_sites = finding_of(map_get(&by_mistake, arrival->mistake));
    struct tally *known = same_sites ? same_sites : with_same_fix(arrival);
    bool is_variant = known && known->severity >= record->severity;
    struct tally *tally = create(arrival, is_variant ? GROUP_VARIANTS : record->severity);
    if (!tally)
        return is_variant ? known : NULL;

    *novelty = is_variant ? NEW_VARIANT : NEW_FINDING;
    record->same_as = known ? known->id : NULL;
    if (is_variant)
        tally->same_as = known;
    else
        become_finding(tally, record, known);
    if (!same_sites && map_put(&by_mistake, arrival->mistake, tally) && known)
        finding_of(tally)->other_sites++;
    if (arrival->meeting)
        (void)map_put(&by_meeting, arrival->meeting, tally);
    /* Logged under the lock, so that no update of its count can come first. */
    struct totals totals = tallies_totals();
    tally->shown_on = output_log_finding(record, is_variant, &totals);
    list(tally);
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

struct tally *tallies_add(struct resolved *resolved, const struct encounter *encounter,
                          enum novelty *novelty)
{
    struct record *record = &resolved->record;
    struct arrival arrival = {resolved, encounter, tallies_match(record), 0, 0};
    arrival.mistake = map_key(record_mistake(record, WITHIN_BUILD), (uintptr_t)arrival.rule);
    struct sides sides = record_sides(record);
    uint64_t meeting = encounter ? sides_meeting(&sides) : 0;
    if (meeting)
        arrival.meeting = map_key(map_key(meeting, encounter->kind),
                                  map_key(encounter->earlier_stream, encounter->later_stream));

    *novelty = ALREADY_KNOWN;
    report_lock(LOCK_FINDINGS);
    struct tally *tally = arrival.rule ? add_suppressed(&arrival) : map_get(&by_id, resolved->id);
    if (!tally && !arrival.rule)
        tally = add_path(&arrival, novelty);
    report_unlock(LOCK_FINDINGS);

    if (!tally)
        tally = beyond_limit(arrival.rule, arrival.rule ? GROUP_SUPPRESSED : record->severity);
    if (*novelty != NEW_FINDING && tally->same_as)
        record->same_as = finding_of(tally)->id;
    tallies_count(tally, encounter);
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
    map_free(&by_mistake);
    map_free(&by_meeting);
    encounters_reset();
    error_count = 0;
    for (size_t group = 0; group < GROUP_COUNT; group++)
        distinct[group] = 0;
    for (size_t i = 0; i < suppressions.count; i++)
        rules[i].hits = 0;
}
