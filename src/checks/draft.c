#include "src/checks/draft.h"

#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

static void place_in_order(struct finding_operation *operation, const struct mention *mention)
{
    unsigned number = mention->actor.stream.number;
    uint64_t thread = number == STREAM_PER_THREAD ? (uint64_t)mention->actor.site.thread : 0;
    if (mention->captured.serial) {
        operation->serial = mention->captured.serial;
        operation->stream_id = mention->captured.stream;
        return;
    }
    operation->serial = mention->serial;
    operation->stream_id = thread << 32 | number;
    operation->on_default_stream = number == STREAM_LEGACY || number == STREAM_PER_THREAD;
}

struct finding finding_outline(enum kind kind, struct certainty certainty, const char *rule,
                               struct mention *mentions, size_t count,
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
        place_in_order(&operations[i], &mentions[i]);
        if (!actor->node_stack)
            continue;
        mentions[i].capture = listed;
        operations[listed++] = (struct finding_operation){
            .role = "captured",
            .site = {actor->node_api, actor->node_stack, actor->site.thread},
            .kernel = kernel};
    }
    bool is_error = certainty_verdict(certainty) == VERDICT_ERROR;
    return (struct finding){.kind = kind,
                            .severity = is_error ? SEVERITY_ERROR : SEVERITY_WARNING,
                            .rule = rule,
                            .message = "",
                            .hint = "",
                            .operations = operations,
                            .operation_count = listed,
                            .evidence = certainty.evidence,
                            .doubt = certainty_doubt(certainty)};
}

static bool same_finding(const struct draft *a, const struct draft *b)
{
    if (a->kind != b->kind || certainty_verdict(a->certainty) != certainty_verdict(b->certainty) ||
        a->rule != b->rule || a->mention_count != b->mention_count ||
        a->uses[0].basis != b->uses[0].basis || a->uses[1].basis != b->uses[1].basis)
        return false;
    for (size_t i = 0; i < a->mention_count; i++) {
        const struct actor *one = &a->mentions[i].actor, *other = &b->mentions[i].actor;
        if (one->site.stack != other->site.stack || one->kernel != other->kernel ||
            one->node_stack != other->node_stack)
            return false;
    }
    return true;
}

void outbox_add(struct outbox *outbox, const struct draft *draft)
{
    for (size_t i = 0; i < outbox->count; i++)
        if (same_finding(&outbox->drafts[i], draft))
            return;
    if (limit_is_full(LIMIT_FINDINGS, outbox->count))
        return;
    if (!outbox->count) {
        outbox->drafts = outbox->first_drafts;
        outbox->capacity = COUNT_OF(outbox->first_drafts);
    } else if (outbox->count == outbox->capacity) {
        struct draft *larger = model_realloc(NULL, 4 * outbox->count, sizeof *larger);
        if (!larger)
            return;
        memcpy(larger, outbox->drafts, outbox->count * sizeof *larger);
        if (outbox->drafts != outbox->first_drafts)
            free(outbox->drafts);
        outbox->drafts = larger;
        outbox->capacity = 4 * outbox->count;
    }
    struct draft *copy = &outbox->drafts[outbox->count++];
    *copy = *draft;
    for (size_t i = 0; i < copy->mention_count; i++)
        if (copy->mentions[i].current)
            copy->mentions[i].serial = outbox->serial;
}

void outbox_clear(struct outbox *outbox)
{
    if (outbox->count && outbox->drafts != outbox->first_drafts)
        free(outbox->drafts);
    outbox->count = 0;
}

void draft_mention(struct draft *draft, const char *role, const struct actor *actor, bool current)
{
    if (actor->site.api && draft->mention_count < DRAFT_MENTIONS)
        draft->mentions[draft->mention_count++] =
            (struct mention){.role = role, .actor = *actor, .current = current};
}

void draft_mention_party(struct draft *draft, const struct outbox *outbox, const char *role,
                         const struct party *party)
{
    size_t index = draft->mention_count;
    if (index < COUNT_OF(draft->uses))
        draft->uses[index] = party->use;
    draft_mention(draft, role, &party->actor, outbox->op && party->serial == outbox->serial);
    if (draft->mention_count > index)
        draft->mentions[index].serial = party->serial;
}

void draft_mention_allocation(struct draft *draft, const struct allocation *allocation,
                              uintptr_t address)
{
    if (!allocation)
        return;
    draft->memory = allocation->kind;
    draft->offset = address > allocation->base ? address - allocation->base : 0;
    draft->size = allocation->size;
    struct actor maker = milestone_actor(&allocation->made);
    size_t index = draft->mention_count;
    draft_mention(draft, "allocated", &maker, false);
    draft->allocation_mention = draft->mention_count > index ? index : 0;
    if (draft->mention_count > index)
        draft->mentions[index].serial = allocation->made.serial;
}
