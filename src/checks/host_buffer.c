#include "src/checks/host_buffer.h"

#include "src/checks/wording.h"

static void word_change(const struct draft *draft, struct account *account)
{
    text_printf(&account->message, "the %s that ", memory_words(draft->memory));
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " reads was %s before the copy was known to be done",
                draft->variant == UNMAPPED ? "unmapped" : "changed");
    word_caveats(&account->message, draft);
    text_printf(&account->hint,
                "The copy reads its source when the stream gets to it, not during the call. "
                "Synchronize %s, or an event recorded after the copy, before the buffer is reused, "
                "freed or returned to its pool.",
                stream_words(&draft->mentions[0].actor).words);
}

void host_buffer_draft_change(struct outbox *outbox, const struct watch *watch, enum change change,
                              doubt_set doubts)
{
    struct draft draft = {.kind = KIND_HOST_BUFFER,
                          .certainty.doubts = doubts,
                          .rule = change == UNMAPPED ? "source-unmapped" : "source-changed",
                          .word = word_change,
                          .variant = (int)change};
    draft_mention_party(&draft, outbox, "copy", &watch->party);
    draft_mention_allocation(&draft, memory_owner(watch->allocation, watch->region.address),
                             watch->region.address);
    /* The runtime destroys its context at exit, which says nothing about the change. */
    draft.last_only_noticed =
        outbox->op && !(outbox->op->flags & OP_IGNORED) && outbox->op->type != OP_CONTEXT_DESTROY;
    if (draft.last_only_noticed)
        draft_mention(&draft, "noticed", &(struct actor){.site = outbox->op->site}, true);
    outbox_add(outbox, &draft);
}

static void word_release(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " releases %s that ", memory_words(draft->memory));
    word_actor(&account->message, account, 1);
    text_puts(&account->message, " may still be using");
    word_caveats(&account->message, draft);
    text_printf(&account->hint, "Synchronize %s, or an event recorded after %s, before {0}.",
                stream_words(&draft->mentions[1].actor).words, actor_words(account, 1).words);
}

void host_buffer_draft_release(struct outbox *outbox, const struct conflict *conflict,
                               struct certainty certainty)
{
    struct draft draft = {.kind = KIND_HOST_BUFFER,
                          .certainty = certainty,
                          .rule = "released-in-use",
                          .word = word_release};
    draft_mention_party(&draft, outbox, "release", &conflict->later);
    draft_mention_party(&draft, outbox, "unfinished use", &conflict->earlier);
    draft_mention_allocation(&draft, conflict->allocation, conflict->address);
    outbox_add(outbox, &draft);
}

static void word_captured_address(const struct draft *draft, struct account *account)
{
    word_actor(&account->message, account, 0);
    text_printf(&account->message, " %s pageable host memory that has %s since it was captured",
                use_verb(draft->uses[0]), draft->variant == UNMAPPED ? "been unmapped" : "changed");
    word_caveats(&account->message, draft);
    if (draft->uses[0].mode == ACCESS_READ)
        text_puts(&account->hint,
                  "A graph keeps the address of a copy's source, not its bytes, and reads it at "
                  "every launch. Keep the buffer for as long as the graph is launched, or pass the "
                  "data as a kernel argument.");
    else
        text_puts(&account->hint, "A graph keeps the address of a copy's destination, and writes "
                                  "there at every launch. Keep the buffer for as long as the graph "
                                  "is launched, or update the graph.");
}

void host_buffer_draft_captured(struct outbox *outbox, struct party party, enum access_mode mode,
                                enum change change)
{
    struct draft draft = {.kind = KIND_HOST_BUFFER,
                          .certainty.doubts = DOUBT_KEPT_BUFFER,
                          .rule = mode == ACCESS_READ ? "captured-source" : "captured-destination",
                          .word = word_captured_address,
                          .variant = (int)change};
    party.use = use_observed(mode);
    draft_mention_party(&draft, outbox, "launch", &party);
    outbox_add(outbox, &draft);
}
