#include "src/checks/invalid_handle.h"

#include "src/checks/account.h"

enum variant { OF_EVENT = 1 << 0, WITH_CONTEXT = 1 << 1 };

static void word_dead_handle(const struct draft *draft, struct account *account)
{
    const char *what = draft->variant & OF_EVENT ? "an event" : "a stream";
    if (draft->variant & WITH_CONTEXT) {
        text_printf(&account->message, "{0} uses %s whose context {1} has destroyed", what);
        text_puts(&account->hint, "Streams and events end with their context. Destroy them before "
                                  "it, and create new ones after a reset.");
    } else {
        text_printf(&account->message, "{0} uses %s that {1} has destroyed", what);
        text_puts(&account->hint, "Destroy it only after its last user, destructors included. The "
                                  "driver may crash here, or act on a newer one with this handle.");
    }
}

bool invalid_handle_check(const struct model *model, struct outbox *outbox,
                          const struct actor *user, enum handle_type type, handle id)
{
    const struct handle_entry *entry = handles_find(&model->handles, type, id);
    if (!entry || !entry->dead)
        return false;
    struct draft draft = {
        .kind = KIND_INVALID_HANDLE,
        .rule = type == HANDLE_EVENT ? "dead-event" : "dead-stream",
        .word = word_dead_handle,
        .variant = (type == HANDLE_EVENT ? OF_EVENT : 0) | (entry->with_context ? WITH_CONTEXT : 0),
    };
    struct actor actor = *user;
    if (type == HANDLE_STREAM)
        actor.stream = entry->label;
    draft_mention(&draft, "use", &actor, true);
    draft_mention(&draft, "destroyed", &(struct actor){.site = entry->destroyed}, false);
    draft_mention(&draft, "created", &(struct actor){.site = entry->created}, false);
    outbox_add(outbox, &draft);
    return true;
}
