/* How the checks yield findings. A draft is cheap data that is made under the engine lock. It is
 * put into words, as an account, only outside the lock and only the first time that it is seen. */
#pragma once

#include "src/finding/finding.h"
#include "src/model/model.h"
#include "src/support/text.h"

struct mention {
    const char *role;
    struct actor actor;
    bool current; /* if its stack is 0, it is taken on delivery */
};

enum { DRAFT_MENTIONS = 4, ACCOUNT_MENTIONS = 40 };

struct account {
    enum kind kind;
    enum severity severity;
    const char *rule;
    struct mention mentions[ACCOUNT_MENTIONS];
    struct text details[ACCOUNT_MENTIONS];
    size_t mention_count;
    struct text message, hint;
};

struct draft {
    enum kind kind;
    enum severity severity;
    const char *rule;
    void (*word)(const struct draft *draft, struct account *account);
    struct mention mentions[DRAFT_MENTIONS];
    size_t mention_count;

    /* For `word`. */
    enum role roles[2]; /* of the first two mentions */
    enum doubt doubt;
    int variant;
    size_t allocation_mention; /* 0 if there is none */
    size_t offset, size;
    enum memory_kind memory;

    bool last_only_noticed; /* its last mention only noticed it, and tells no two findings apart */
    bool within_library;    /* set on delivery: the call and its notice are both NVIDIA's own */

    /* If set, the finding holds only if the driver knows of no memory at this address. */
    uintptr_t unless_mapped;
};

/* The drafts of one call. */
struct outbox {
    const struct operation *op; /* NULL outside a CUDA call */
    uint64_t serial;            /* of that call, once it has one */
    struct draft *drafts;
    size_t count, capacity;
    struct draft first_drafts[2];
};

static inline void outbox_start(struct outbox *outbox, const struct operation *op)
{
    outbox->op = op;
    outbox->serial = 0;
    outbox->count = 0;
}

/* Keeps a copy, unless the outbox has the same finding already. */
void outbox_add(struct outbox *outbox, const struct draft *draft);
void outbox_clear(struct outbox *outbox);

/* Skips a call that was never seen, such as the one that made a symbol. */
void draft_mention(struct draft *draft, const char *role, const struct actor *actor, bool current);
void draft_mention_party(struct draft *draft, const struct outbox *outbox, const char *role,
                         const struct party *party);
void draft_mention_allocation(struct draft *draft, const struct allocation *allocation,
                              uintptr_t address);

static inline struct actor milestone_actor(const struct milestone *milestone)
{
    return (struct actor){.site = milestone->site, .stream = milestone->stream};
}

/* NULL if memory runs out. */
struct account *account_new(enum kind kind, enum severity severity, const char *rule);
struct account *account_from_draft(const struct draft *draft);
void account_free(struct account *account);

/* Returns the mention's detail, to be added to; NULL if the account is full. */
struct text *account_mention(struct account *account, const char *role, const struct actor *actor,
                             bool current);
