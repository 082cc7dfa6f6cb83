#include "src/checks/account.h"

#include "src/checks/wording.h"

#include <stdlib.h>
#include <string.h>

static struct finding outline(struct account *account)
{
    return finding_outline(account->kind, account->certainty, account->rule, account->mentions,
                           account->mention_count, account->operations);
}

struct account *account_new(enum kind kind, struct certainty certainty, const char *rule)
{
    struct account *account = calloc(1, sizeof *account);
    if (account) {
        account->kind = kind;
        account->certainty = certainty;
        account->rule = rule;
    }
    return account;
}

struct account *account_from_draft(const struct draft *draft)
{
    struct account *account = account_new(draft->kind, draft->certainty, draft->rule);
    if (!account)
        return NULL;
    memcpy(account->mentions, draft->mentions, sizeof draft->mentions);
    account->mention_count = draft->mention_count;
    if (draft->allocation_mention)
        text_printf(&account->details[draft->allocation_mention],
                    "the address is at offset %zu of these %zu bytes of %s", draft->offset,
                    draft->size, memory_words(draft->memory));
    outline(account); /* which numbers the captured calls, for the words to refer to */
    draft->word(draft, account);
    return account;
}

void account_free(struct account *account)
{
    for (size_t i = 0; i < account->mention_count; i++)
        text_free(&account->details[i]);
    text_free(&account->message);
    text_free(&account->hint);
    text_free(&account->timeline);
    free(account);
}

struct text *account_mention(struct account *account, const char *role, const struct actor *actor,
                             bool current)
{
    if (account->mention_count == ACCOUNT_MENTIONS)
        return NULL;
    account->mentions[account->mention_count] =
        (struct mention){.role = role, .actor = *actor, .current = current};
    return &account->details[account->mention_count++];
}

struct finding account_finding(struct account *account)
{
    struct finding finding = outline(account);
    finding.message = text_string(&account->message);
    finding.hint = text_string(&account->hint);
    finding.timeline = account->timeline.bytes;
    for (size_t i = 0; i < account->mention_count; i++) {
        struct stream_label stream = account->mentions[i].actor.stream;
        account->streams[i] = stream_key(stream);
        account->operations[i].stream = stream.number ? account->streams[i].words : NULL;
        account->operations[i].detail = account->details[i].bytes;
    }
    return finding;
}
