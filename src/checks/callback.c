#include "src/checks/callback.h"

#include "src/checks/account.h"

static void word_callback(const struct draft *draft, struct account *account)
{
    (void)draft;
    text_puts(&account->message,
              "{0} is called inside a host function, where CUDA allows none of its calls");
    text_puts(&account->hint, "The call may fail or deadlock. Have the host function hand the "
                              "work to one of the program's own threads.");
}

void callback_check(struct outbox *outbox, const struct actor *caller, const struct actor *enqueued)
{
    struct draft draft = {.kind = KIND_CALLBACK, .rule = "call-in-callback", .word = word_callback};
    draft_mention(&draft, "call", caller, true);
    draft_mention(&draft, "host function queued", enqueued, false);
    outbox_add(outbox, &draft);
}
