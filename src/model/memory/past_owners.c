#include "src/model/memory/past_owners.h"

/* All that a finding says of a freed block. Few are ever asked for, so the block itself goes back
 * to be reused while it is still in the CPU's cache, and is made again from this at need. */
struct block_summary {
    struct link link;
    uintptr_t start, end, base;
    size_t size;
    struct milestone made, freed;
    struct allocation *parent; /* referenced */
    enum pool pool;
    bool vendor;
};

static struct block_summary *oldest_summary(const struct list *list)
{
    return CONTAINER(list->first, struct block_summary, link);
}

void past_owners_add(struct memory *memory, const struct allocation *block)
{
    struct past_owners *owners = &memory->past_owners;
    if (limit_is_full(LIMIT_PAST_OWNERS, owners->rebuilt.count + owners->summaries.count))
        return;
    struct block_summary *summary = oldest_summary(&owners->spare);
    if (summary)
        list_remove(&owners->spare, &summary->link);
    else if (!(summary = model_lasting(sizeof *summary)))
        return;
    *summary = (struct block_summary){.start = block->range.start,
                                      .end = block->range.end,
                                      .base = block->base,
                                      .size = block->size,
                                      .made = block->made,
                                      .freed = block->freed,
                                      .parent = memory_retain(block->parent),
                                      .pool = block->pool,
                                      .vendor = block->vendor};
    list_append(&owners->summaries, &summary->link);
    prefetch_lines(owners->spare.first, sizeof *summary / CACHE_LINE);
}

static void drop_summary(struct memory *memory, struct block_summary *summary)
{
    prefetch_lines(summary->link.next, sizeof *summary / CACHE_LINE);
    list_remove(&memory->past_owners.summaries, &summary->link);
    list_append(&memory->past_owners.spare, &summary->link);
    memory_release(memory, summary->parent);
}

void past_owners_retire(struct memory *memory, uint64_t serial)
{
    struct past_owners *owners = &memory->past_owners;
    for (struct allocation *block;
         (block = CONTAINER(owners->rebuilt.first, struct allocation, link)) &&
         block->freed.serial < serial;) {
        interval_remove(&owners->tree, &block->range);
        list_remove(&owners->rebuilt, &block->link);
        memory_release(memory, block);
    }
    for (struct block_summary *summary;
         (summary = oldest_summary(&owners->summaries)) && summary->freed.serial < serial;)
        drop_summary(memory, summary);
}

static void rebuild(struct memory *memory, const struct block_summary *summary)
{
    struct allocation *block =
        memory_new(memory, summary->base, summary->size, summary->parent->kind, ALLOCATOR_BLOCK);
    if (!block)
        return;
    block->range = (struct interval){
        .start = summary->start, .end = summary->end, .key = summary->freed.serial};
    block->made = summary->made;
    block->freed = summary->freed;
    block->parent = memory_retain(summary->parent);
    block->pool = summary->pool;
    block->vendor = summary->vendor;
    block->is_freed = true;
    block->indexed = false;
    interval_insert(&memory->past_owners.tree, &block->range);
    list_append(&memory->past_owners.rebuilt, &block->link);
}

static bool was_live(const struct allocation *block, uint64_t serial)
{
    return block->made.serial <= serial && (!block->is_freed || block->freed.serial >= serial);
}

struct allocation *past_owners_find(struct memory *memory, uintptr_t address, uint64_t serial)
{
    struct allocation *block = memory_block(memory_holder(memory, address), address);
    if (block && block->made.serial <= serial)
        return was_live(block, serial) ? block : NULL;
    for (struct block_summary *summary;
         (summary = oldest_summary(&memory->past_owners.summaries));) {
        rebuild(memory, summary);
        drop_summary(memory, summary);
    }
    FOR_EACH_OVERLAP(range, memory->past_owners.tree, address, address + 1)
    if (was_live(allocation_of(range), serial))
        return allocation_of(range);
    return NULL;
}
