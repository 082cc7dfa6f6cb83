#include "src/engine/delivery.h"

#include "src/checks/undecided.h"
#include "src/checks/wording.h"
#include "src/engine/turn.h"
#include "src/report/report.h"
#include "src/stack/capture/stack.h"

#include <stdlib.h>

/* A graph's node takes two operations: the launch, and behind all the mentions its capture. */
static size_t list_operations(const struct mention *mentions, size_t count,
                              struct finding_operation *operations)
{
    size_t listed = count;
    for (size_t i = 0; i < count; i++) {
        const struct actor *actor = &mentions[i].actor;
        const char *kernel = actor->kernel ? actor->kernel->name : NULL;
        operations[i] = (struct finding_operation){.role = mentions[i].role,
                                                   .site = actor->site,
                                                   .kernel = kernel,
                                                   .current = mentions[i].current};
        if (actor->node_stack)
            operations[listed++] = (struct finding_operation){
                .role = "captured",
                .site = {actor->node_api, actor->node_stack, actor->site.thread},
                .kernel = kernel};
    }
    return listed;
}

static void take_missing_stacks(struct mention *mentions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mentions[i].current && !mentions[i].actor.site.stack)
            mentions[i].actor.site.stack = stack_capture();
}

/* These can lead to a device fault, whose report then points back to them. */
static void remember_precursor(const struct account *account)
{
    if (account->kind != KIND_RACE && account->kind != KIND_HOST_BUFFER &&
        account->kind != KIND_USE_AFTER_FREE)
        return;
    engine_lock();
    if (engine.precursor_count < COUNT_OF(engine.precursors))
        engine.precursors[engine.precursor_count++] =
            (struct precursor){account->kind, account->mentions[0].actor};
    engine_unlock();
}

static enum verdict submit(const struct account *account, struct finding_operation *operations,
                           struct phrase *streams)
{
    size_t count = list_operations(account->mentions, account->mention_count, operations);
    for (size_t i = 0; i < account->mention_count; i++) {
        struct stream_label stream = account->mentions[i].actor.stream;
        streams[i] = stream_key(stream);
        operations[i].stream = stream.number ? streams[i].words : NULL;
        operations[i].detail = account->details[i].bytes;
    }
    return report_submit(&(struct finding){
        account->kind, account->severity, account->rule, text_string(&account->message),
        text_string(&account->hint), operations, count, EVIDENCE_OBSERVED, NULL});
}

void deliver_account(struct account *account)
{
    /* On the heap, since the program's threads may have small stacks. */
    struct finding_operation *operations = calloc(2 * ACCOUNT_MENTIONS, sizeof *operations);
    struct phrase *streams = calloc(ACCOUNT_MENTIONS, sizeof *streams);
    if (!account || !operations || !streams) {
        report_note("out of memory: a finding could not be reported");
    } else if (options_check(engine.options, account->kind)) {
        take_missing_stacks(account->mentions, account->mention_count);
        if (submit(account, operations, streams) == VERDICT_REPORTED)
            remember_precursor(account);
    }
    free(operations);
    free(streams);
    if (account)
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
    struct site *first = map_get(&engine.model->first_notices, key);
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

static void deliver_draft(struct draft *draft)
{
    if (!options_check(engine.options, draft->kind) ||
        (draft->unless_mapped && is_mapped(draft->unless_mapped)))
        return;
    if (draft->last_only_noticed) {
        use_first_notice(draft);
        draft->within_library = is_in_library(&draft->mentions[0]) &&
                                is_in_library(&draft->mentions[draft->mention_count - 1]);
        if (draft->within_library)
            draft->severity = SEVERITY_WARNING;
    }
    take_missing_stacks(draft->mentions, draft->mention_count);
    struct finding_operation operations[2 * DRAFT_MENTIONS];
    struct finding finding = {
        .kind = draft->kind,
        .severity = draft->severity,
        .rule = draft->rule,
        .operations = operations,
        .operation_count = list_operations(draft->mentions, draft->mention_count, operations),
    };
    if (report_repeat(&finding) == VERDICT_UNSEEN)
        deliver_account(account_from_draft(draft));
}

void deliver_outbox(struct outbox *outbox)
{
    for (size_t i = 0; i < outbox->count; i++)
        deliver_draft(&outbox->drafts[i]);
    outbox_clear(outbox);
}

static bool is_suppressed(const struct undecided_pair *pair)
{
    const struct mention mentions[] = {{.actor = pair->later}, {.actor = pair->earlier}};
    struct finding_operation operations[2 * COUNT_OF(mentions)];
    size_t count = list_operations(mentions, COUNT_OF(mentions), operations);
    return report_is_suppressed(&(struct finding){pair->kind, SEVERITY_WARNING, undecided_rule, "",
                                                  "", operations, count, EVIDENCE_UNDECIDED, NULL});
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
