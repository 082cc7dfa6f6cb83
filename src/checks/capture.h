/* capture: a call invalidates a stream capture, or work escapes from it.
 * Both run under the engine lock. */
#pragma once

#include "src/checks/draft.h"

/* The driver has confirmed that the capture is no longer valid, after `actor` failed with `result`.
 */
void capture_invalidated(struct outbox *outbox, const struct capture *capture,
                         const struct actor *actor, int result);

/* `actor` is work that ran at once, uncaptured. */
void capture_check_escape(const struct model *model, struct outbox *outbox,
                          const struct actor *actor);
