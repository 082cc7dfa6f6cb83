#include "src/report/report.h"

#include "src/output/counters.h"
#include "src/output/inbox.h"
#include "src/output/locks.h"
#include "src/output/log.h"
#include "src/output/output.h"
#include "src/report/advice.h"
#include "src/report/summary.h"
#include "src/report/tally.h"
#include "src/report/under_way.h"
#include "src/stack/capture/stack.h"
#include "src/support/hash.h"
#include "src/support/map.h"
#include "src/support/shared_map.h"
#include "src/support/shelter.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Beyond this many combinations of call paths, repeats are still folded, but slowly. */
enum { SHORTCUT_LIMIT = 80000 };

static const struct options *options;
static bool forked;
static uint64_t printed_for_now; /* findings; a search of PATH tries exec many times */
static void (*on_late_failure)(void);
static _Atomic uint64_t calls_logged;
static atomic_bool finished;

/* By key_of: each finding's tally, and the rule (or `no_rule`) for report_is_suppressed. */
static struct shared_map seen, screened;
static struct rule_tally no_rule;

bool report_start(const struct options *given, const char *(*function_name)(unsigned row),
                  struct text *error)
{
    options = given;
    output_start(options);
    summary_start(options, function_name);
    return tallies_load_rules(options->suppressions, error);
}

static uint64_t key_of(const struct finding *finding)
{
    uint64_t key = hash_string(map_key(finding->kind, finding->severity), finding->rule);
    for (size_t i = 0; i < finding->operation_count; i++) {
        const struct finding_operation *operation = &finding->operations[i];
        key = map_key(map_key(key, (uintptr_t)operation->site.api), operation_stack(operation));
        if (operation->kernel)
            key = hash_string(key, operation->kernel);
    }
    return key;
}

static void remember(struct shared_map *map, uint64_t key, void *value)
{
    report_lock(LOCK_FINDINGS);
    bool kept = map->count < SHORTCUT_LIMIT && shared_map_put(map, key, value);
    report_unlock(LOCK_FINDINGS);
    if (!kept)
        report_note("findings came from more than %d call paths: repeats on new ones are slow",
                    SHORTCUT_LIMIT);
}

static enum disposition disposition_of(const struct tally *tally)
{
    return tally->suppressed_by ? FINDING_SUPPRESSED : FINDING_REPORTED;
}

/* A repeat in another test is worded anew, so that this test fails too and shows its own frames. */
static bool is_due_in_inbox(const struct tally *tally)
{
    return !tally->suppressed_by && tally->delivered_in != inbox_phase();
}

static bool fails_run(enum severity severity)
{
    return options->fail_on == FAIL_ON_WARNING ||
           (options->fail_on == FAIL_ON_ERROR && severity == SEVERITY_ERROR);
}

static enum disposition count_if_seen(const struct finding *finding, uint64_t key)
{
    struct tally *tally = shared_map_get(&seen, key);
    if (!tally || is_due_in_inbox(tally))
        return FINDING_UNSEEN;
    struct encounter encounter;
    tallies_count(tally, encounter_of(finding, &encounter) ? &encounter : NULL);
    return disposition_of(tally);
}

enum disposition report_repeat(const struct finding *finding)
{
    return count_if_seen(finding, key_of(finding));
}

static void obey_on_error(void)
{
    if (options->on_error == ON_ERROR_CONTINUE)
        return;
    shelter_admit_signals();
    if (options->on_error == ON_ERROR_TRAP) {
        raise(SIGTRAP);
        return;
    }
    /* Exit handlers would call CUDA from inside this CUDA call, so only the output is saved. */
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    report_finish(false);
    if (options->on_error == ON_ERROR_ABORT)
        abort();
    _exit(options->error_exitcode);
}

/* A finding that report_repeat does not know, and what became of it. */
struct news {
    const struct finding *finding;
    uint64_t key;
    struct tally *tally;
    struct rule_tally *rule;
};

static void publish(void *argument)
{
    struct news *news = argument;
    const struct finding *finding = news->finding;
    struct resolved resolved;
    resolve_finding(&resolved, finding);
    advice_add(&resolved, options);
    struct encounter encounter;
    enum novelty novelty;
    struct tally *tally =
        tallies_add(&resolved, encounter_of(finding, &encounter) ? &encounter : NULL, &novelty);
    bool fresh = novelty == NEW_FINDING;
    if (novelty != ALREADY_KNOWN)
        output_print_finding(&resolved.record, !fresh);
    if (is_due_in_inbox(tally)) {
        tally->delivered_in = inbox_phase();
        inbox_deliver(&resolved.record, fails_run(finding->severity));
    }
    bag_free(&resolved.bag);
    remember(&seen, news->key, tally);
    news->tally = tally;
    if (fresh && finished && on_late_failure && fails_run(finding->severity))
        on_late_failure();
    if (fresh && finding->severity == SEVERITY_ERROR)
        obey_on_error();
}

enum disposition report_submit(const struct finding *finding)
{
    struct news news = {.finding = finding, .key = key_of(finding)};
    enum disposition disposition = count_if_seen(finding, news.key);
    if (disposition != FINDING_UNSEEN)
        return disposition;
    if (finding->severity == SEVERITY_ERROR)
        under_way_begin();
    run_sheltered(publish, &news);
    if (finding->severity == SEVERITY_ERROR)
        under_way_end();
    return disposition_of(news.tally);
}

/* Spares a process without suppressions from reading symbols before it has a finding. */
static bool could_be_suppressed(const struct finding *finding)
{
    size_t count;
    const struct rule_tally *rules = tallies_rules(&count);
    if (count && !rules[0].rule->built_in)
        return true;
    for (size_t i = 0; i < finding->operation_count; i++)
        if (stack_in_vendor_library(finding->operations[i].site.stack))
            return true;
    return false;
}

static void screen(void *argument)
{
    struct news *news = argument;
    struct resolved resolved;
    resolve_finding(&resolved, news->finding);
    news->rule = tallies_match(&resolved.record);
    bag_free(&resolved.bag);
    remember(&screened, news->key, news->rule ? news->rule : &no_rule);
}

bool report_is_suppressed(const struct finding *finding)
{
    if (!could_be_suppressed(finding))
        return false;
    struct news news = {.finding = finding, .key = key_of(finding)};
    if (!(news.rule = shared_map_get(&screened, news.key)))
        run_sheltered(screen, &news);
    if (!news.rule || news.rule == &no_rule)
        return false;
    tallies_hit(news.rule);
    return true;
}

uint64_t report_error_count(void)
{
    return tallies_error_count();
}

bool report_reaches_launcher(void)
{
    return log_is_whole();
}

void report_progress(void)
{
    /* Each line is for an eighth more calls than the last, so there are at most a few hundred. */
    uint64_t calls = counter_total(COUNTER_CALLS), logged = calls_logged;
    if (!options->log_dir || finished || calls <= logged + logged / 8)
        return;
    shelter_begin();
    report_lock(LOCK_FINDINGS);
    calls_logged = calls;
    struct totals totals = tallies_totals();
    output_log_progress(&totals);
    report_unlock(LOCK_FINDINGS);
    shelter_end();
}

static bool fails_process(const struct totals *totals)
{
    return (totals->errors && fails_run(SEVERITY_ERROR)) ||
           (totals->warnings && fails_run(SEVERITY_WARNING));
}

/* A forked child that only ran the runtime's exit handlers has nothing to say. */
static bool has_summary(const struct totals *totals)
{
    return !forked || totals->counters[COUNTER_CALLS] || tallies_first();
}

bool report_finish(bool abrupt)
{
    struct totals totals = tallies_totals();
    if (has_summary(&totals) && !atomic_exchange(&finished, true)) {
        summary_log(&totals, abrupt);
        summary_print(&totals, abrupt);
    }
    return fails_process(&totals);
}

bool report_finish_for_now(void)
{
    struct totals totals = tallies_totals();
    if (has_summary(&totals) && !atomic_exchange(&finished, true)) {
        summary_log(&totals, true);
        if (fails_process(&totals) && printed_for_now != totals.errors + totals.warnings)
            summary_print(&totals, true);
        printed_for_now = totals.errors + totals.warnings;
        finished = false;
    }
    return fails_process(&totals);
}

bool report_is_finished(void)
{
    return finished;
}

void report_on_late_failure(void (*handler)(void))
{
    on_late_failure = handler;
}

void report_restart(void)
{
    forked = true;
    finished = false;
    calls_logged = printed_for_now = 0;
    under_way_reset();
    shared_map_free(&seen);
    tallies_reset();
}
