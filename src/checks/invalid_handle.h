/* invalid-handle: a stream or event is used after its destruction, or its context's. */
#pragma once

#include "src/checks/draft.h"

/* Under the engine lock, before the call is forwarded, since the driver may crash on it.
 * Returns whether the handle is dead. */
bool invalid_handle_check(const struct model *model, struct outbox *outbox,
                          const struct actor *user, enum handle_type type, handle id);
