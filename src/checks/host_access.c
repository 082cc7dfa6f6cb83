#include "src/checks/host_access.h"

#include "src/checks/wording.h"

#include <string.h>

/* As in "the CPU reads managed memory" or "the CPU, in write(), reads pinned host memory". */
static void word_touch(struct text *text, const struct draft *draft)
{
    bool in_call = strchr(draft->mentions[0].actor.site.api, '(');
    text_printf(text, "the CPU%s %s %s", in_call ? ", in {0}," : "", use_verb(draft->uses[0]),
                memory_words(draft->memory));
}

static void word_access(const struct draft *draft, struct account *account)
{
    bool is_input = !use_may_write(draft->uses[1]);
    word_touch(&account->message, draft);
    text_puts(&account->message, " that ");
    word_actor(&account->message, account, 1);
    text_printf(&account->message, " %s, before that is known to be done",
                use_verb(draft->uses[1]));
    word_caveats(&account->message, draft);
    text_printf(&account->hint,
                "The call returns at once, and the memory is %s when the stream gets there. "
                "Synchronize %s, or an event recorded after %s, before the CPU %s.",
                is_input ? "read" : "written", stream_words(&draft->mentions[1].actor).words,
                actor_words(account, 1).words,
                is_input ? "reuses the buffer, or returns it to its pool" : "uses the memory");
}

void host_access_draft(struct outbox *outbox, const struct guard *guard,
                       const struct sighting *sighting, uintptr_t address, struct use use)
{
    struct party cpu = {.actor.site = sighting->site,
                        .serial = sighting->serial,
                        .use = use_observed(sighting->writes ? ACCESS_WRITE : ACCESS_READ)};
    struct party work = guard->party;
    work.use = use;
    bool is_input = !use_may_write(use), is_upload = is_input && guard_is_observed(guard);
    struct draft draft = {.kind = is_input ? KIND_HOST_BUFFER : KIND_HOST_ACCESS,
                          .certainty = {use.evidence, sighting->doubts | work.doubts},
                          .rule = is_upload          ? "source-changed"
                                  : is_input         ? "input-changed"
                                  : sighting->writes ? "written-too-soon"
                                                     : "read-too-soon",
                          .word = word_access};
    if (certainty_verdict(draft.certainty) == VERDICT_UNDECIDED)
        return;
    draft_mention_party(&draft, outbox, sighting->writes ? "write" : "read", &cpu);
    draft_mention_party(&draft, outbox, is_upload ? "copy" : "unfinished work", &work);
    draft_mention_allocation(&draft, guard->allocation, address);
    outbox_add(outbox, &draft);
}
