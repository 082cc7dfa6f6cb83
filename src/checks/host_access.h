/* host-access: the CPU uses memory that unfinished device work writes. Where the work only reads
 * what the CPU writes, the finding is a host-buffer. src/engine/guards/ catches both. */
#pragma once

#include "src/checks/draft.h"

/* The CPU was sighted at `address`, which the guard's work uses as `use` says. */
void host_access_draft(struct outbox *outbox, const struct guard *guard,
                       const struct sighting *sighting, uintptr_t address, struct use use);
