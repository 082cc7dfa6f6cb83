/* callback: a CUDA call is made inside a host function or stream callback. */
#pragma once

#include "src/checks/draft.h"

/* Before the call is forwarded, since it may never return. `enqueued` queued the function. */
void callback_check(struct outbox *outbox, const struct actor *caller,
                    const struct actor *enqueued);
