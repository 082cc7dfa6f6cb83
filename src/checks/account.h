/* An account is a finding that owns its strings: a draft that has been put into words. */
#pragma once

#include "src/checks/draft.h"
#include "src/support/text.h"

enum { ACCOUNT_MENTIONS = 40 };

struct phrase {
    char words[96];
};

struct account {
    enum kind kind;
    const char *rule;
    struct certainty certainty;
    struct mention mentions[ACCOUNT_MENTIONS];
    struct text details[ACCOUNT_MENTIONS];
    size_t mention_count;
    struct text message, hint, timeline;

    /* What account_finding() points to. */
    struct finding_operation operations[2 * ACCOUNT_MENTIONS];
    struct phrase streams[ACCOUNT_MENTIONS];
};

/* These give NULL if memory runs out. An account is too large for a small thread's stack. */
struct account *account_new(enum kind kind, struct certainty certainty, const char *rule);
struct account *account_from_draft(const struct draft *draft);

void account_free(struct account *account);

/* Returns the mention's detail, to be added to; NULL if the account is full. */
struct text *account_mention(struct account *account, const char *role, const struct actor *actor,
                             bool current);

/* The result borrows from the account. */
struct finding account_finding(struct account *account);
