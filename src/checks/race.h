/* race: two operations touch the same memory, one writes, and nothing orders them. */
#pragma once

#include "src/checks/judge.h"

/* Under the engine lock. A pair in which neither side is a known writer is held back. */
void race_check(struct outbox *outbox, const struct conflict *conflict);
