/* A recording arrives after its launch, when the blocks that it touched may have been freed and
 * their addresses handed out again. So freed blocks are remembered while any episode may ask who
 * owned an address at its turn. The caller holds the engine lock. */
#pragma once

#include "src/model/memory/memory.h"

/* Remembers a freed block, until past_owners_retire passes the serial of its free. */
void past_owners_add(struct memory *memory, const struct allocation *block);
void past_owners_retire(struct memory *memory, uint64_t serial);

/* The block that was live at `address` at the turn with that serial, or NULL. */
struct allocation *past_owners_find(struct memory *memory, uintptr_t address, uint64_t serial);
