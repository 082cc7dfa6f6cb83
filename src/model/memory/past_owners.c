#include "src/model/memory/past_owners.h"

/* All that a finding says of a freed block. Few are ever asked for, so the block itself goes back
 * to be reused while it is still in the CPU's cache, and is made again from this at need. */
struct epitaph {
    struct link link;
    uintptr_t start, end, base;
    size_t size;
    struct milestone made, freed;
    struct allocation *parent; /* referenced */
    enum pool pool;
    bool vendor;
};

static struct epitaph *first_epitaph(const struct list *list)
{
    return CONTAINER(list->first, struct epitaph, link);
}

void past_owners_add(struct memory *memory, const struct allocation *block)
{
    struct past_owners *owners = &memory->past_owners;
    if (limit_is_full(LIMIT_PAST_OWNERS, owners->revived.count + owners->epitaphs.count))
        return;
    struct epitaph *epitaph = first_epitaph(&owners->spare);
    if (epitaph)
        list_remove(&owners->spare, &epitaph->link);
    else if (!(epitaph = model_lasting(sizeof *epitaph)))
        return;
    *epitaph = (struct epitaph){.start = block->range.start,
                                .end = block->range.end,
                                .base = block->base,
                                .size = block->size,
                                .made = block->made,
                                .freed = block->freed,
                                .parent = memory_retain(block->parent),
                                .pool = block->pool,
                                .vendor = block->vendor};
    list_append(&owners->epitaphs, &epitaph->link);
    prefetch_lines(owners->spare.first, sizeof *epitaph / CACHE_LINE);
}

static void drop_epitaph(struct memory *memory, struct epitaph *epitaph)
{
    list_remove(&memory->past_owners.epitaphs, &epitaph->link);
    list_append(&memory->past_owners.spare, &epitaph->link);
    memory_release(memory, epitaph->parent);
}

void past_owners_retire(struct memory *memory, uint64_t serial)
{
    struct past_owners *owners = &memory->past_owners;
    for (struct allocation *block;
         (block = CONTAINER(owners->revived.first, struct allocation, link)) &&
         block->freed.serial < serial;) {
        interval_remove(&owners->tree, &block->range);
        list_remove(&owners->revived, &block->link);
        memory_release(memory, block);
    }
    for (struct epitaph *epitaph;
         (epitaph = first_epitaph(&owners->epitaphs)) && epitaph->freed.serial < serial;)
        drop_epitaph(memory, epitaph);
}

static void revive(struct memory *memory, const struct epitaph *epitaph)
{
    struct allocation *block =
        memory_new(memory, epitaph->base, epitaph->size, epitaph->parent->kind, ALLOCATOR_BLOCK);
    if (!block)
        return;
    block->range = (struct interval){
        .start = epitaph->start, .end = epitaph->end, .key = epitaph->freed.serial};
    block->made = epitaph->made;
    block->freed = epitaph->freed;
    block->parent = memory_retain(epitaph->parent);
    block->pool = epitaph->pool;
    block->vendor = epitaph->vendor;
    block->is_freed = true;
    block->indexed = false;
    interval_insert(&memory->past_owners.tree, &block->range);
    list_append(&memory->past_owners.revived, &block->link);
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
    for (struct epitaph *epitaph; (epitaph = first_epitaph(&memory->past_owners.epitaphs));) {
        revive(memory, epitaph);
        drop_epitaph(memory, epitaph);
    }
    FOR_EACH_OVERLAP(range, memory->past_owners.tree, address, address + 1)
    if (was_live(allocation_of(range), serial))
        return allocation_of(range);
    return NULL;
}
