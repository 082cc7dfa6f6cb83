#include "src/checks/use_after_free.h"

#include "src/checks/undecided.h"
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
                role_verb(draft->roles[0]), memory_words(draft->memory));
    word_actor(&account->message, account, 1);
    word_caveats(&account->message, draft);
    if (draft->variant) {
        text_puts(&account->hint, graph_hint);
        return;
    }
    text_puts(&account->hint, "Stream-ordered memory exists from its place in its stream on. ");
    word_missing_edge(&account->hint, account, 1, 0);
    text_puts(&account->hint, ".");
}

void use_after_free_check(struct outbox *outbox, const struct conflict *conflict)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    bool early = earlier->role == ROLE_ALLOCATE || later->role == ROLE_ALLOCATE;
    struct draft draft = {
        .kind = KIND_USE_AFTER_FREE,
        .severity = conflict_severity(conflict),
        .rule = early ? "before-allocation" : "freed-in-use",
        .word = early ? word_early_use : word_unfinished_use,
        .doubt = conflict->doubt,
        .variant = conflict_is_within_call(conflict),
    };
    /* The nodes of one graph come in either order. */
    bool swap = early ? later->role == ROLE_ALLOCATE : earlier->role == ROLE_FREE;
    draft_mention_party(&draft, outbox, early ? "use" : "free", swap ? earlier : later);
    draft_mention_party(&draft, outbox, early ? "allocated" : "unfinished use",
                        swap ? later : earlier);
    if (early && conflict->allocation)
        draft.memory = conflict->allocation->kind;
    else
        draft_mention_allocation(&draft, conflict->allocation, conflict->address);
    outbox_add(outbox, &draft);
}

void use_after_free_early(struct outbox *outbox, const struct party *party,
                          const struct allocation *allocation, uintptr_t address, enum doubt doubt)
{
    struct conflict conflict = {
        .earlier = {.actor = milestone_actor(&allocation->made),
                    .serial = allocation->made.serial,
                    .role = ROLE_ALLOCATE},
        .later = *party,
        .address = address,
        .allocation = allocation,
        .doubt = doubt,
    };
    conflict_judge(outbox, &conflict);
}

static void word_late_use(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " %s %s that {1} has already freed", role_verb(draft->roles[0]),
                memory_words(draft->memory));
    word_caveats(&account->message, draft);
    if (draft->variant == LATE_USE_REPLACED)
        text_puts(&account->message, ". Another allocation has that address now");
    if (draft->mentions[0].actor.node_api)
        text_puts(&account->hint, "A graph keeps the addresses that it was made with. Keep the "
                                  "memory for as long as the graph is launched, or update or "
                                  "capture the graph again.");
    else if (draft->roles[0] == ROLE_FREE)
        text_puts(&account->hint, "Free each allocation once.");
    else
        text_puts(&account->hint, "Free the memory only after its last use has been submitted.");
}

void use_after_free_late(struct outbox *outbox, const struct party *party,
                         const struct allocation *allocation, uintptr_t address, enum late_use how)
{
    bool inferred = role_is_inferred(party->role);
    if (party->role == ROLE_QUIET_WRITE || (inferred && allocation->vendor))
        return;
    struct actor freer = milestone_actor(&allocation->freed);
    if (party->role == ROLE_LOOSE_WORD) {
        undecided_add(KIND_USE_AFTER_FREE, &party->actor, &freer);
        return;
    }
    struct draft draft = {
        .kind = allocation_is_on_host(allocation) ? KIND_HOST_BUFFER : KIND_USE_AFTER_FREE,
        .severity = inferred || how == LATE_USE_REPLACED ? SEVERITY_WARNING : SEVERITY_ERROR,
        .rule = party->role == ROLE_FREE ? "freed-twice" : "already-freed",
        .word = word_late_use,
        .variant = (int)how,
        .unless_mapped = how == LATE_USE_IF_UNMAPPED ? address : 0,
    };
    draft_mention_party(&draft, outbox, "use", party);
    draft_mention(&draft, "freed", &freer, false);
    draft_mention_allocation(&draft, allocation, address);
    outbox_add(outbox, &draft);
}
