#include "src/checks/draft.h"

#include "src/checks/wording.h"
#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

static bool same_finding(const struct draft *a, const struct draft *b)
{
    if (a->kind != b->kind || a->severity != b->severity || a->rule != b->rule ||
        a->mention_count != b->mention_count)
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
    outbox->drafts[outbox->count++] = *draft;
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
        draft->mentions[draft->mention_count++] = (struct mention){role, *actor, current};
}

void draft_mention_party(struct draft *draft, const struct outbox *outbox, const char *role,
                         const struct party *party)
{
    if (draft->mention_count < COUNT_OF(draft->roles))
        draft->roles[draft->mention_count] = party->role;
    draft_mention(draft, role, &party->actor, outbox->op && party->serial == outbox->serial);
}

void draft_mention_allocation(struct draft *draft, const struct allocation *allocation,
                              uintptr_t address)
{
    if (!allocation)
        return;
    draft->memory = allocation->kind;
    draft->offset = address > allocation->range.start ? address - allocation->range.start : 0;
    draft->size = allocation->range.end - allocation->range.start;
    struct actor maker = milestone_actor(&allocation->made);
    size_t index = draft->mention_count;
    draft_mention(draft, "allocated", &maker, false);
    draft->allocation_mention = draft->mention_count > index ? index : 0;
}

struct account *account_new(enum kind kind, enum severity severity, const char *rule)
{
    struct account *account = calloc(1, sizeof *account);
    if (account) {
        account->kind = kind;
        account->severity = severity;
        account->rule = rule;
    }
    return account;
}

struct account *account_from_draft(const struct draft *draft)
{
    struct account *account = account_new(draft->kind, draft->severity, draft->rule);
    if (!account)
        return NULL;
    memcpy(account->mentions, draft->mentions, sizeof draft->mentions);
    account->mention_count = draft->mention_count;
    if (draft->allocation_mention)
        text_printf(&account->details[draft->allocation_mention],
                    "the address is at offset %zu of these %zu bytes of %s", draft->offset,
                    draft->size, memory_words(draft->memory));
    draft->word(draft, account);
    return account;
}

void account_free(struct account *account)
{
    for (size_t i = 0; i < account->mention_count; i++)
        text_free(&account->details[i]);
    text_free(&account->message);
    text_free(&account->hint);
    free(account);
}

struct text *account_mention(struct account *account, const char *role, const struct actor *actor,
                             bool current)
{
    if (account->mention_count == ACCOUNT_MENTIONS)
        return NULL;
    account->mentions[account->mention_count] = (struct mention){role, *actor, current};
    return &account->details[account->mention_count++];
}
