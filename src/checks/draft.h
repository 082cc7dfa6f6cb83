/* How the checks yield findings. They only read the model, under the engine lock, and leave drafts
 * in an outbox. A draft is cheap data. It is put into words (account.h) outside the lock, and only
 * the first time that it is seen. */
#pragma once

#include "src/checks/certainty.h"
#include "src/model/model.h"

/* An operation that a finding shows, with its backtrace. */
struct mention {
    const char *role; /* heads the backtrace: "write", "allocated" */
    struct actor actor;
    bool current;    /* it is the turn's own call; a stack of 0 is taken on delivery */
    size_t capture;  /* set by finding_outline: the operation that shows a node's captured call */
    uint64_t serial; /* of one of the call's turns, or 0 if unknown; it places it in a timeline */
    struct captured_turn captured; /* set on delivery, where both sides are nodes of one launch */
};

/* The finding without its words, which is all that it takes to recognise a repeat. A captured graph
 * node takes two of the `operations`: the graph's launch and, behind all mentions, the capture. */
struct finding finding_outline(enum kind kind, struct certainty certainty, const char *rule,
                               struct mention *mentions, size_t count,
                               struct finding_operation *operations);

enum { DRAFT_MENTIONS = 5 };

struct account;

struct draft {
    enum kind kind;
    struct certainty certainty;
    const char *rule;
    void (*word)(const struct draft *draft, struct account *account);
    struct mention mentions[DRAFT_MENTIONS];
    size_t mention_count;

    /* For `word`. */
    struct use uses[2]; /* of the first two mentions */
    bool staged;        /* the second is a blocking upload from pageable memory */
    int variant;
    size_t allocation_mention; /* 0 if there is none */
    size_t offset, size;
    enum memory_kind memory;
    enum pool pool;

    /* Its last mention is merely the call that noticed, and tells no two findings apart. */
    bool last_only_noticed;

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
