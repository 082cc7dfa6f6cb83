/* What a comparison's runs add up to. */
#include "src/cli/compare/comparison.h"

#include "src/cli/base.h"
#include "src/cli/compare/moved_stream.h"
#include "src/cli/conclude.h"

#include <stdlib.h>
#include <string.h>

static const char *const mode_phrases[] = {
    [STREAM_MODE_LEGACY] = "the legacy default stream",
    [STREAM_MODE_PER_THREAD] = "per-thread default streams",
};

static bool has_modes(const struct comparison *comparison, const struct results_entry *entry,
                      enum stream_mode mode)
{
    uint64_t wanted = mode == STREAM_MODE_NONE ? (1U << STREAM_MODE_COUNT) - 1 : 1U << mode;
    return member_count(comparison->modes_by_fingerprint, entry->record.fingerprint) == wanted;
}

/* Where stream 0 was left alone, both sides ran the same way and differ only by chance. */
bool comparison_is_unproven(const struct comparison *comparison, const struct results_entry *entry)
{
    return !has_modes(comparison, entry, STREAM_MODE_NONE) &&
           (entry->by_moving || moved_stream_process(&comparison->invocation->results, true));
}

bool comparison_only_in(const struct comparison *comparison, const struct results_entry *entry,
                        enum stream_mode mode)
{
    return has_modes(comparison, entry, mode) && !comparison_is_unproven(comparison, entry);
}

size_t comparison_count_only_in(const struct comparison *comparison, enum stream_mode mode)
{
    const struct results *results = &comparison->invocation->results;
    size_t count = 0;
    for (size_t i = 0; i < results->entry_count; i++)
        count += comparison_only_in(comparison, &results->entries[i], mode);
    return count;
}

int comparison_runs_with_findings(const struct comparison *comparison, enum stream_mode mode)
{
    const struct results *results = &comparison->invocation->results;
    int rounds = comparison->sides[mode].checked.runs;
    bool *marked = must(calloc((size_t)rounds + 1, sizeof *marked));
    int count = 0;
    for (size_t i = 0; i < results->entry_count; i++) {
        const struct results_entry *entry = &results->entries[i];
        for (size_t j = 0; j < entry->occurrence_count; j++) {
            const struct process *process = &results->processes[entry->occurrences[j].process];
            if (process->mode != mode || process->round < 1 || process->round > rounds)
                continue;
            count += !marked[process->round];
            marked[process->round] = true;
        }
    }
    free(marked);
    return count;
}

bool comparison_statuses_agree(const struct comparison *comparison)
{
    json_t *legacy = comparison->sides[STREAM_MODE_LEGACY].checked.endings;
    json_t *per_thread = comparison->sides[STREAM_MODE_PER_THREAD].checked.endings;
    const char *ending;
    json_t *count;
    json_object_foreach(legacy, ending, count)
    {
        if (!json_object_get(per_thread, ending))
            return false;
    }
    return json_object_size(legacy) == json_object_size(per_thread);
}

static bool findings_differ(const struct comparison *comparison)
{
    return comparison_count_only_in(comparison, STREAM_MODE_LEGACY) ||
           comparison_count_only_in(comparison, STREAM_MODE_PER_THREAD);
}

const struct process *comparison_find_obstacle(const struct comparison *comparison)
{
    const struct results *results = &comparison->invocation->results;
    const struct process *unmoved = moved_stream_process(results, true);
    if (unmoved || findings_differ(comparison))
        return unmoved;
    bool differs = !comparison_statuses_agree(comparison);
    for (size_t i = 0; i < results->entry_count; i++)
        differs |= comparison_is_unproven(comparison, &results->entries[i]);
    return differs ? moved_stream_process(results, false) : NULL;
}

bool comparison_agrees(const struct comparison *comparison)
{
    return !comparison->obstacle && comparison_statuses_agree(comparison) &&
           !findings_differ(comparison);
}

/* One side that reaches CUDA proves nothing about the other. */
static bool lacks_a_side(const struct comparison *comparison)
{
    const struct results *results = &comparison->invocation->results;
    return !results_processes(results, STREAM_MODE_LEGACY) ||
           !results_processes(results, STREAM_MODE_PER_THREAD);
}

bool comparison_fails(const struct comparison *comparison)
{
    const struct options *options = &comparison->invocation->options;
    bool agrees = options->fail_on == FAIL_ON_NEVER ? comparison_statuses_agree(comparison)
                                                    : comparison_agrees(comparison);
    return (!agrees && !comparison->obstacle) || logs_fail(comparison->invocation) ||
           (options->require_cuda && lacks_a_side(comparison));
}

/* "2 races and 1 capture finding" */
static void count_by_kind(const struct comparison *comparison, enum stream_mode mode,
                          struct text *out)
{
    const struct results *results = &comparison->invocation->results;
    json_t *kinds = NULL;
    for (size_t i = 0; i < results->entry_count; i++)
        if (comparison_only_in(comparison, &results->entries[i], mode))
            counts_add(&kinds, record_kind_name(&results->entries[i].record), 1);
    size_t left = json_object_size(kinds);
    const char *kind;
    json_t *number;
    json_object_foreach(kinds, kind, number)
    {
        size_t count = member_count(kinds, kind);
        bool is_noun = strcmp(kind, kind_name(KIND_RACE)) == 0;
        text_printf(out, "%zu %s%s%s", count, kind, is_noun ? "" : " finding", plural(count, "s"));
        if (--left)
            text_puts(out, left == 1 ? " and " : ", ");
    }
    json_decref(kinds);
}

static void add_differing_findings(const struct comparison *comparison, enum stream_mode mode,
                                   struct text *out)
{
    size_t count = comparison_count_only_in(comparison, mode);
    if (!count)
        return;
    text_puts(out, out->length ? "; " : "");
    count_by_kind(comparison, mode, out);
    text_printf(out, " appear%s only with %s", count == 1 ? "s" : "", mode_phrases[mode]);
}

static void add_statuses(const struct comparison *comparison, struct text *out)
{
    const struct trials *legacy = &comparison->sides[STREAM_MODE_LEGACY].checked;
    const struct trials *per_thread = &comparison->sides[STREAM_MODE_PER_THREAD].checked;
    if (!legacy->failures && !per_thread->failures)
        return;
    text_puts(out, out->length ? "; " : "");
    if (legacy->failures && per_thread->failures) {
        text_puts(out, "the command fails in both modes");
        if (!comparison_statuses_agree(comparison))
            text_puts(out, ", but with different exit statuses");
        return;
    }
    enum stream_mode mode = legacy->failures ? STREAM_MODE_LEGACY : STREAM_MODE_PER_THREAD;
    const struct trials *failing = &comparison->sides[mode].checked;
    text_printf(out, "the command fails only with %s", mode_phrases[mode]);
    if (failing->runs > 1)
        text_printf(out, " (%d of %d runs)", failing->failures, failing->runs);
}

static void add_agreement(const struct comparison *comparison, struct text *out)
{
    const struct results *results = &comparison->invocation->results;
    text_puts(out, "the two modes agree");
    if (!results->process_count) {
        text_puts(out, ", but neither made a CUDA call");
    } else if (!results->entry_count) {
        text_puts(out, ", with no findings");
    } else {
        text_puts(out, ", and both have ");
        count_by_kind(comparison, STREAM_MODE_NONE, out);
    }
}

static void add_obstacle(const struct fixed_stream_zero *fixed, struct text *out)
{
    text_puts(out, "one build cannot tell whether the modes differ: ");
    if (!fixed->left_alone)
        text_printf(out,
                    "%s names a default stream by its handle, as Thrust does, so those calls did "
                    "not move with stream 0",
                    fixed->by);
    else
        text_printf(out,
                    "%s fixed the meaning of stream 0 when it was built, so both runs left that "
                    "stream as it is",
                    fixed->by);
    text_printf(out, ". To find out, %s", fixed->way_out);
}

void comparison_verdict(const struct comparison *comparison, struct text *out)
{
    if (comparison->obstacle) {
        add_obstacle(&comparison->obstacle->fixed, out);
        return;
    }
    struct text verdict = {0};
    if (comparison_agrees(comparison))
        add_agreement(comparison, &verdict);
    add_differing_findings(comparison, STREAM_MODE_PER_THREAD, &verdict);
    add_differing_findings(comparison, STREAM_MODE_LEGACY, &verdict);
    add_statuses(comparison, &verdict);
    text_puts(out, verdict.length ? text_string(&verdict) : "the runs were cut short");
    text_free(&verdict);
}

static json_t *fingerprints_json(const struct comparison *comparison, enum stream_mode mode)
{
    const struct results *results = &comparison->invocation->results;
    json_t *list = must(json_array());
    for (size_t i = 0; i < results->entry_count; i++)
        if (comparison_only_in(comparison, &results->entries[i], mode))
            json_array_append_new(list, json_string(results->entries[i].record.fingerprint));
    return list;
}

static json_t *trials_json(const struct trials *trials)
{
    if (!trials->runs)
        return json_null();
    return must(json_pack("{si si si sO}", "exit_status", trials->first_failure.status, "runs",
                          trials->runs, "failed_runs", trials->failures, "endings",
                          trials->endings));
}

static json_t *side_json(const struct comparison *comparison, enum stream_mode mode)
{
    const struct mode_runs *side = &comparison->sides[mode];
    struct totals totals =
        results_totals(&comparison->invocation->results, &(struct selection){.mode = mode});
    json_t *object = must(json_pack(
        "{so si so so}", "summary", totals_json(&totals), "runs_with_findings",
        comparison_runs_with_findings(comparison, mode), "only_here",
        fingerprints_json(comparison, mode), "without_checker", trials_json(&side->bare)));
    json_object_update_new(object, trials_json(&side->checked));
    return object;
}

json_t *comparison_json(const struct comparison *comparison)
{
    struct text verdict = {0};
    comparison_verdict(comparison, &verdict);
    json_t *object = must(json_pack("{so sb so so so}", "verdict", json_text(text_string(&verdict)),
                                    "agree", comparison_agrees(comparison), "legacy",
                                    side_json(comparison, STREAM_MODE_LEGACY), "per_thread",
                                    side_json(comparison, STREAM_MODE_PER_THREAD), "in_both",
                                    fingerprints_json(comparison, STREAM_MODE_NONE)));
    json_object_set_new(object, "can_tell", json_boolean(!comparison->obstacle));
    text_free(&verdict);
    return object;
}
