#include "src/report/report.h"

#include "src/output/inbox.h"
#include "src/output/locks.h"
#include "src/output/log.h"
#include "src/output/output.h"
#include "src/report/summary.h"
#include "src/report/tally.h"
#include "src/stack/capture/stack.h"
#include "src/support/hash.h"
#include "src/support/map.h"
#include "src/support/shared_map.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Beyond this many combinations of call paths, repeats are still folded, but slowly. */
enum { SHORTCUT_LIMIT = 80000 };

static const struct options *options;
static pid_t own_pid;
static bool forked;
static atomic_bool finished;

/* By key_of: each finding's tally, and the rule (or `no_rule`) for report_is_suppressed. */
static struct shared_map seen, screened;
static struct rule_tally no_rule;

bool report_start(const struct options *given, const char *(*function_name)(unsigned row),
                  struct text *error)
{
    options = given;
    own_pid = getpid();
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

static enum disposition count_if_seen(uint64_t key)
{
    struct tally *tally = shared_map_get(&seen, key);
    if (!tally || is_due_in_inbox(tally))
        return FINDING_UNSEEN;
    tallies_count(tally);
    return disposition_of(tally);
}

enum disposition report_repeat(const struct finding *finding)
{
    return count_if_seen(key_of(finding));
}

static void obey_on_error(void)
{
    if (options->on_error == ON_ERROR_CONTINUE)
        return;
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

enum disposition report_submit(const struct finding *finding)
{
    uint64_t key = key_of(finding);
    enum disposition disposition = count_if_seen(key);
    if (disposition != FINDING_UNSEEN)
        return disposition;

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct resolved resolved;
    resolve_finding(&resolved, finding);
    bool fresh;
    struct tally *tally = tallies_add(&resolved, &fresh);
    if (fresh)
        output_print_finding(&resolved.record);
    if (is_due_in_inbox(tally)) {
        tally->delivered_in = inbox_phase();
        inbox_deliver(&resolved.record, fails_run(finding->severity));
    }
    bag_free(&resolved.bag);
    remember(&seen, key, tally);
    if (fresh && finding->severity == SEVERITY_ERROR && options)
        obey_on_error();
    pthread_setcancelstate(cancel_state, NULL);
    return disposition_of(tally);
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

static struct rule_tally *screen(const struct finding *finding, uint64_t key)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct resolved resolved;
    resolve_finding(&resolved, finding);
    struct rule_tally *rule = tallies_match(&resolved.record);
    bag_free(&resolved.bag);
    remember(&screened, key, rule ? rule : &no_rule);
    pthread_setcancelstate(cancel_state, NULL);
    return rule;
}

bool report_is_suppressed(const struct finding *finding)
{
    if (!could_be_suppressed(finding))
        return false;
    uint64_t key = key_of(finding);
    struct rule_tally *rule = shared_map_get(&screened, key);
    if (!rule)
        rule = screen(finding, key);
    if (!rule || rule == &no_rule)
        return false;
    tallies_hit(rule);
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

bool report_finish(bool abrupt)
{
    /* A vfork child runs no fork handler, and shares its parent's memory. */
    if (!options || getpid() != own_pid)
        return false;
    struct totals totals = tallies_totals();
    bool used_cuda = !forked || totals.counters[COUNTER_CALLS] || tallies_first();
    if (used_cuda && !atomic_exchange(&finished, true))
        summary_write(&totals, abrupt);
    return (totals.errors && fails_run(SEVERITY_ERROR)) ||
           (totals.warnings && fails_run(SEVERITY_WARNING));
}

void report_before_fork(void)
{
    for (enum report_lock lock = 0; lock < LOCK_COUNT; lock++)
        report_lock(lock);
}

void report_after_fork(bool in_child)
{
    for (enum report_lock lock = LOCK_COUNT; lock--;)
        report_unlock(lock);
    if (!in_child)
        return;
    own_pid = getpid();
    forked = true;
    finished = false;
    shared_map_free(&seen);
    tallies_reset();
    counters_reset();
    output_after_fork_in_child();
}
