/* race: two operations touch the same memory, one writes, and nothing orders them. */
#pragma once

#include "src/checks/draft.h"

void race_draft(struct outbox *outbox, const struct conflict *conflict, struct certainty certainty);
