#include "src/checks/use_after_free.h"

#include "src/checks/pool_hints.h"
#include "src/checks/wording.h"

static const char graph_hint[] = "Add an edge between the two nodes; in a capture, record an event "
                                 "after one and make the other's stream wait for it.";

static void word_unfinished_use(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " frees %s that ", memory_words(draft->memory));
    word_actor(&account->message, account, 1);
    text_puts(&account->message, " may still be using");
    word_caveats(&account->message, draft);
    if (!draft->variant && pool_hint_freed_in_use(draft, &account->hint))
        return;
    if (draft->variant) {
        text_puts(&account->hint, graph_hint);
    } else if (draft->mentions[0].actor.stream.number) {
        word_missing_edge(&account->hint, account, 1, 0);
        text_puts(&account->hint, ", or free the memory on the stream that uses it last.");
    } else {
        text_printf(&account->hint,
                    "{0} does not wait for work on this memory. Synchronize %s first.",
                    stream_words(&draft->mentions[1].actor).words);
    }
}

static void word_early_use(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " %s %s that may not exist yet: nothing orders it after ",
                use_verb(draft->uses[0]), memory_words(draft->memory));
    word_actor(&account->message, account, 1);
    word_caveats(&account->message, draft);
    if (draft->variant) {
        text_puts(&account->hint, graph_hint);
        return;
    }
    if (pool_hint_early_use(draft, &account->hint))
        return;
    text_puts(&account->hint, "Stream-ordered memory exists from its place in its stream on. ");
    word_missing_edge(&account->hint, account, 1, 0);
    text_puts(&account->hint, ".");
}

void use_after_free_draft(struct outbox *outbox, const struct conflict *conflict,
                          struct certainty certainty)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    bool early = earlier->use.mode == ACCESS_ALLOCATE || later->use.mode == ACCESS_ALLOCATE;
    struct draft draft = {
        .kind = KIND_USE_AFTER_FREE,
        .certainty = certainty,
        .rule = early ? "before-allocation" : "freed-in-use",
        .word = early ? word_early_use : word_unfinished_use,
        .pool = conflict_pool(conflict),
        .variant = conflict_is_within_call(conflict),
    };
    /* The nodes of one graph come in either order. */
    bool swap = early ? later->use.mode == ACCESS_ALLOCATE : earlier->use.mode == ACCESS_FREE;
    draft_mention_party(&draft, outbox, early ? "use" : "free", swap ? earlier : later);
    draft_mention_party(&draft, outbox, early ? "allocated" : "unfinished use",
                        swap ? later : earlier);
    if (early && conflict->allocation)
        draft.memory = conflict->allocation->kind;
    else
        draft_mention_allocation(&draft, conflict->allocation, conflict->address);
    outbox_add(outbox, &draft);
}

static void word_reuse(const struct draft *draft, struct account *account)
{
    struct text *message = &account->message;
    word_actor(message, account, 0);
    text_printf(message, " %s a recycled block of %s that ", use_verb(draft->uses[0]),
                memory_words(draft->memory));
    word_actor(message, account, 1);
    text_puts(message, " may still be using");
    word_caveats(message, draft);
    pool_hint_reuse(draft, &account->hint);
}

static void mention_past(struct draft *draft, const struct outbox *outbox, const char *role,
                         const struct milestone *milestone)
{
    struct party party = {.actor = milestone_actor(milestone), .serial = milestone->serial};
    draft_mention_party(draft, outbox, role, &party);
}

void use_after_free_draft_reuse(struct outbox *outbox, const struct conflict *conflict,
                                struct certainty certainty)
{
    const struct allocation *old = conflict->recycled;
    struct draft draft = {.kind = KIND_USE_AFTER_FREE,
                          .certainty = certainty,
                          .rule = RULE_RECYCLED,
                          .word = word_reuse,
                          .pool = old->pool};
    draft_mention_party(&draft, outbox, "new owner's use", &conflict->later);
    draft_mention_party(&draft, outbox, "unfinished use", &conflict->earlier);
    draft_mention_allocation(&draft, old, conflict->address);
    mention_past(&draft, outbox, "freed", &old->freed);
    mention_past(&draft, outbox, "reallocated", &conflict->allocation->made);
    outbox_add(outbox, &draft);
}

static void word_late_use(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " %s %s that {1} has already freed", use_verb(draft->uses[0]),
                memory_words(draft->memory));
    if (draft->variant == LATE_USE_REPLACED)
        text_puts(&account->message, ". Another allocation has that address now");
    word_caveats(&account->message, draft);
    if (pool_hint_late_use(draft, &account->hint))
        return;
    if (draft->mentions[0].actor.node_api)
        text_puts(&account->hint, "A graph keeps the addresses that it was made with. Keep the "
                                  "memory for as long as the graph is launched, or update or "
                                  "capture the graph again.");
    else if (draft->uses[0].mode == ACCESS_FREE)
        text_puts(&account->hint, "Free each allocation once.");
    else
        text_puts(&account->hint, "Free the memory only after its last use has been submitted.");
}

void use_after_free_draft_late(struct outbox *outbox, const struct conflict *conflict,
                               struct certainty certainty, enum late_use how)
{
    struct draft draft = {
        .kind =
            allocation_is_on_host(conflict->allocation) ? KIND_HOST_BUFFER : KIND_USE_AFTER_FREE,
        .certainty = certainty,
        .rule = conflict->later.use.mode == ACCESS_FREE ? "freed-twice" : "already-freed",
        .word = word_late_use,
        .pool = conflict_pool(conflict),
        .variant = (int)how,
        .unless_mapped = how == LATE_USE_IF_UNMAPPED ? conflict->address : 0,
    };
    draft_mention_party(&draft, outbox, "use", &conflict->later);
    draft_mention_party(&draft, outbox, "freed", &conflict->earlier);
    draft_mention_allocation(&draft, conflict->allocation, conflict->address);
    outbox_add(outbox, &draft);
}
