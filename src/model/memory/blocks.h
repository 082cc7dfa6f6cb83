/* A block is a buffer that a pool has cut from a larger allocation, its parent. It is an allocation
 * in its own right. A freed block stays in the index until new blocks cover it, and the new ones
 * keep it as a predecessor while work may still be using it. The caller holds the engine lock. */
#pragma once

#include "src/model/memory/memory.h"

/* Adds a block to `parent`, in the place of those that it overlaps. NULL at the limit. */
struct allocation *blocks_add(struct memory *memory, const struct knowledge *known,
                              struct allocation *parent, uintptr_t address, size_t size,
                              enum pool pool);

void blocks_free(struct memory *memory, struct allocation *block, const struct milestone *free);

/* Forgets the blocks of `parent` that overlap the range. */
void blocks_forget(struct memory *memory, const struct allocation *parent, uintptr_t start,
                   uintptr_t end);

/* The last one takes its place. */
void blocks_release_predecessor(struct memory *memory, struct allocation *block, size_t index);
void blocks_release_predecessors(struct memory *memory, struct allocation *block);

/* Starts to fetch what a pool's news about that address will read. Needs no lock. */
static inline void blocks_prefetch(struct memory *memory, uintptr_t address)
{
    const struct allocation *likely = memory_likely_keeper(memory, address);
    if (LIKELY(likely))
        prefetch_lines(likely, NEWS_LINES);
}
