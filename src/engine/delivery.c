#include "src/engine/delivery.h"

#include "src/checks/undecided.h"

#include "src/engine/timeline/timeline.h"
#include "src/engine/turn.h"
#include "src/report/report.h"
#include "src/report/under_way.h"
#include "src/stack/capture/stack.h"
#include "src/support/shelter.h"

#include <stdlib.h>

static void take_missing_stacks(struct mention *mentions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mentions[i].current && !mentions[i].actor.site.stack)
            mentions[i].actor.site.stack = stack_capture();
}

/* These can lead to a device fault, whose report then points back to them. The catch-all is as
 * common in correct programs. */
static void remember_precursor(const struct account *account)
{
    if ((account->kind != KIND_RACE && account->kind != KIND_HOST_BUFFER &&
         account->kind != KIND_USE_AFTER_FREE) ||
        account->certainty.evidence == EVIDENCE_UNDECIDED)
        return;
    engine_lock();
    if (engine.precursor_count < COUNT_OF(engine.precursors))
        engine.precursors[engine.precursor_count++] =
            (struct precursor){account->kind, account->mentions[0].actor};
    engine_unlock();
}

static bool is_checked(enum kind kind, const char *rule)
{
    return options_check(engine.options, kind) ||
           (rule_is_also_a_race(rule) && options_check(engine.options, KIND_RACE));
}

void deliver_account(struct account *account)
{
    if (!account) {
        report_note("out of memory: a finding could not be reported");
        return;
    }
    if (is_checked(account->kind, account->rule)) {
        take_missing_stacks(account->mentions, account->mention_count);
        struct finding finding = account_finding(account);
        if (report_submit(&finding) == FINDING_REPORTED)
            remember_precursor(account);
    }
    account_free(account);
}

static bool is_mapped(uintptr_t address)
{
    char byte;
    return engine.backend->describe_memory(address).kind != MEMORY_PAGEABLE ||
           engine.backend->read_host(&byte, address, 1);
}

/* Repeats name the call that noticed the first one, so that they fold into it. */
static void use_first_notice(struct draft *draft)
{
    const struct actor *subject = &draft->mentions[0].actor;
    struct mention *notice = &draft->mentions[draft->mention_count - 1];
    uint64_t key = map_key(subject->site.stack, subject->node_stack);
    engine_lock();
    struct call_site *first = map_get(&engine.model->first_notices, key);
    engine_unlock();
    if (first) {
        notice->actor.site = *first;
        notice->current = false;
        return;
    }
    take_missing_stacks(notice, 1);
    if (!(first = malloc(sizeof *first)))
        return;
    *first = notice->actor.site;
    engine_lock();
    if (map_get(&engine.model->first_notices, key) ||
        !map_put(&engine.model->first_notices, key, first))
        free(first);
    engine_unlock();
}

static bool is_in_library(const struct mention *mention)
{
    return stack_in_vendor_library(mention->actor.site.stack);
}

static void deliver_new_draft(void *draft)
{
    struct account *account = account_from_draft(draft);
    if (account && engine.keeps_journal)
        timeline_write(&account->timeline, draft);
    deliver_account(account);
}

static void find_captured_turns(struct mention sides[2])
{
    if (!sides[0].actor.node_stack || !sides[1].actor.node_stack ||
        sides[0].serial != sides[1].serial)
        return;
    engine_lock();
    const struct map *turns = &engine.model->captures.turns;
    const struct captured_turn *one = map_get(turns, sides[0].actor.node_stack),
                               *other = map_get(turns, sides[1].actor.node_stack);
    if (one && other) {
        sides[0].captured = *one;
        sides[1].captured = *other;
    }
    engine_unlock();
}

static void deliver_draft(struct draft *draft)
{
    if (!is_checked(draft->kind, draft->rule) ||
        (draft->unless_mapped && is_mapped(draft->unless_mapped)))
        return;
    if (draft->last_only_noticed) {
        use_first_notice(draft);
        if (is_in_library(&draft->mentions[0]) &&
            is_in_library(&draft->mentions[draft->mention_count - 1]))
            draft->certainty.doubts |= DOUBT_LIBRARY_WRITE;
    }
    take_missing_stacks(draft->mentions, draft->mention_count);
    find_captured_turns(draft->mentions);
    struct finding_operation operations[2 * DRAFT_MENTIONS];
    struct finding finding = finding_outline(draft->kind, draft->certainty, draft->rule,
                                             draft->mentions, draft->mention_count, operations);
    if (report_repeat(&finding) == FINDING_UNSEEN)
        run_sheltered(deliver_new_draft, draft);
}

void deliver_outbox(struct outbox *outbox)
{
    for (size_t i = 0; i < outbox->count; i++) {
        bool is_error = certainty_verdict(outbox->drafts[i].certainty) == VERDICT_ERROR;
        if (is_error)
            under_way_begin();
        deliver_draft(&outbox->drafts[i]);
        if (is_error)
            under_way_end();
    }
    outbox_clear(outbox);
}

static bool is_suppressed(const struct undecided_pair *pair)
{
    struct mention mentions[] = {{.actor = pair->later}, {.actor = pair->earlier}};
    struct finding_operation operations[2 * COUNT_OF(mentions)];
    struct finding finding = finding_outline(pair->kind, undecided_certainty, undecided_rule,
                                             mentions, COUNT_OF(mentions), operations);
    return report_is_suppressed(&finding);
}

void deliver_undecided(void)
{
    size_t count, kept = 0;
    engine_lock();
    struct undecided_pair *pairs = undecided_take(&count);
    engine_unlock();
    for (size_t i = 0; i < count; i++)
        if (options_check(engine.options, pairs[i].kind) && !is_suppressed(&pairs[i]))
            pairs[kept++] = pairs[i];
    if (kept)
        deliver_account(undecided_word(pairs, kept));
    free(pairs);
}
