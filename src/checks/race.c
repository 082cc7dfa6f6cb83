#include "src/checks/race.h"

#include "src/checks/pool_hints.h"
#include "src/checks/wording.h"

enum variant { ACROSS_STREAMS, AFTER_EMPTY_EVENT, WITHIN_GRAPH, WITHIN_BATCH };

static void word_cause(struct text *hint, const struct draft *draft)
{
    struct stream_label later = draft->mentions[0].actor.stream;
    struct stream_label earlier = draft->mentions[1].actor.stream;
    bool per_thread = later.number == STREAM_PER_THREAD || earlier.number == STREAM_PER_THREAD;
    bool legacy = later.number == STREAM_LEGACY || earlier.number == STREAM_LEGACY;
    if (draft->variant == AFTER_EMPTY_EVENT)
        text_printf(hint,
                    "The event given to {%zu} was never recorded, so it counts as complete and "
                    "orders nothing. ",
                    draft->mention_count - 1);
    if (draft->staged)
        text_puts(hint, "A blocking copy from pageable memory returns once the data is staged, "
                        "which is before it has reached the device. ");
    if (per_thread && later.blocking && earlier.blocking)
        text_puts(hint, "The per-thread default stream does not synchronize with other streams; "
                        "the legacy default stream would have ordered these two. ");
    else if (legacy && later.blocking != earlier.blocking)
        text_puts(hint, "A non-blocking stream does not synchronize with the legacy default "
                        "stream. ");
}

static void word_race(const struct draft *draft, struct account *account)
{
    struct text *message = &account->message, *hint = &account->hint;
    word_actor(message, account, 0);
    text_printf(message, " %s %s that ", use_verb(draft->uses[0]), memory_words(draft->memory));
    if (draft->variant == WITHIN_BATCH)
        text_puts(message, "another copy of the same batch");
    else
        word_actor(message, account, 1);
    text_printf(message, " %s, and nothing orders them", use_verb(draft->uses[1]));
    word_caveats(message, draft);

    if (draft->variant == WITHIN_BATCH) {
        text_puts(hint, "The copies of a batch run in any order. Put these two in separate calls.");
    } else if (draft->variant == WITHIN_GRAPH) {
        text_puts(hint, "They are on parallel branches of one graph. Add an edge between the two "
                        "nodes; in a capture, record an event after one and make the other's "
                        "stream wait for it.");
    } else {
        word_cause(hint, draft);
        if (pool_hint_race(draft, hint))
            return;
        word_missing_edge(hint, account, 1, 0);
        text_puts(hint, ", or put both on one stream.");
    }
}

static const char *heading(struct use use, bool earlier)
{
    if (use.mode == ACCESS_UNKNOWN)
        return earlier ? "earlier use" : "use";
    if (use_may_write(use))
        return earlier ? "earlier write" : "write";
    return earlier ? "earlier read" : "read";
}

void race_draft(struct outbox *outbox, const struct conflict *conflict, struct certainty certainty)
{
    const struct party *earlier = &conflict->earlier, *later = &conflict->later;
    struct draft draft = {
        .kind = KIND_RACE,
        .certainty = certainty,
        .rule = RULE_UNORDERED,
        .word = word_race,
        .staged = earlier->staged,
        .pool = conflict_pool(conflict),
    };
    draft_mention_party(&draft, outbox, heading(later->use, false), later);
    draft_mention_party(&draft, outbox, heading(earlier->use, true), earlier);
    draft_mention_allocation(&draft, conflict->allocation, conflict->address);
    if (conflict_is_within_call(conflict)) {
        draft.variant = later->actor.node_api ? WITHIN_GRAPH : WITHIN_BATCH;
    } else if (conflict->empty_event) {
        draft.variant = AFTER_EMPTY_EVENT;
        draft_mention(&draft, "never-recorded event used",
                      &(struct actor){.site = *conflict->empty_event}, false);
    }
    outbox_add(outbox, &draft);
}
