#include "src/model/memory/blocks.h"

#include "src/model/memory/accesses.h"

/* Whether both were used on one and the same stream and on no other, and `later` last. */
static bool outlasts(const struct allocation *later, const struct allocation *earlier)
{
    return !later->all_uses.past && !earlier->all_uses.past &&
           stamp_lane(later->all_uses.own) == stamp_lane(earlier->all_uses.own) &&
           later->all_uses.own > earlier->all_uses.own;
}

static bool is_outlasted(const struct allocation *old, const struct allocation *block)
{
    for (size_t i = 0; i < block->predecessor_count; i++)
        if (outlasts(block->predecessors[i], old))
            return true;
    return false;
}

/* Work that follows a stream's later access follows its earlier ones too. So when a pool merges
 * more blocks into one than there is room for, the last that each stream used stands for others. */
static NEVER_INLINE void release_outlasted(struct memory *memory, struct allocation *block,
                                           const struct allocation *old)
{
    struct allocation **kept = block->predecessors;
    for (size_t i = 0; i < MOST_PREDECESSORS && block->predecessor_count == MOST_PREDECESSORS; i++)
        if (outlasts(old, kept[i]) || is_outlasted(kept[i], block))
            blocks_release_predecessor(memory, block, i);
}

static void add_predecessor(struct memory *memory, const struct knowledge *known,
                            struct allocation *block, struct allocation *old)
{
    if (frontier_is_done(known, old->all_uses))
        return;
    struct allocation **kept = block->predecessors;
    for (size_t i = 0; i < block->predecessor_count; i++)
        if (kept[i] == old)
            return;
    if (UNLIKELY(block->predecessor_count == MOST_PREDECESSORS))
        release_outlasted(memory, block, old);
    if (block->predecessor_count < MOST_PREDECESSORS)
        kept[block->predecessor_count++] = memory_retain(old);
}

/* A block hands on the predecessors that it still has. */
static void succeed(struct memory *memory, const struct knowledge *known, struct allocation *block,
                    struct allocation *old)
{
    for (size_t i = 0; UNLIKELY(i < old->predecessor_count); i++) {
        struct allocation *older = old->predecessors[i];
        if (older->base < block->range.end && older->base + older->size > block->range.start)
            add_predecessor(memory, known, block, older);
    }
    add_predecessor(memory, known, block, old);
}

/* A freed block keeps what the new one leaves of it. Its place in the tree holds, as the blocks of
 * a tree never overlap. Pools split from the front, so of two remainders it keeps the rear one.
 * Returns whether there is one. */
static bool trim(struct memory *memory, struct allocation *old, uintptr_t start, uintptr_t end)
{
    if (old->range.end > end) {
        old->range.start = end;
        *memory_keeper_slot(memory, end) = old; /* the pool's next block is likely to start here */
        return true;
    }
    if (UNLIKELY(old->range.start < start))
        old->range.end = start;
    return old->range.start < start;
}

/* The first block of `parent` that overlaps the range, or NULL. Only a freed block is taken from
 * the cache: a live one may be the new block itself, made in a spare struct, and not yet in the
 * tree. */
static struct allocation *first_block(struct memory *memory, const struct allocation *parent,
                                      uintptr_t start, uintptr_t end)
{
    struct allocation *cached = *memory_keeper_slot(memory, start);
    if (LIKELY(cached && cached->is_freed && cached->indexed && cached->parent == parent &&
               allocation_holds(cached, start)))
        return cached;
    return allocation_of(interval_first_disjoint(*parent->blocks, start, end));
}

/* Puts the block in its parent's tree, instead of those that were there. One of them nearly always
 * shows its place, which saves a search. */
static void take_over(struct memory *memory, const struct knowledge *known,
                      struct allocation *block)
{
    struct allocation *parent = block->parent, *covered = NULL, *behind = NULL, *old;
    const uintptr_t start = block->range.start, end = block->range.end;
    for (uintptr_t next = start; next < end && (old = first_block(memory, parent, next, end));) {
        next = old->range.end;
        if (LIKELY(old->is_freed))
            succeed(memory, known, block, old);
        else /* one pool lies within another, and the memory is still the same */
            accesses_hand_up(memory->accesses, known, old);
        if (old->is_freed && trim(memory, old, start, end))
            behind = next > end ? old : NULL;
        else if (covered)
            memory_forget(memory, old);
        else
            covered = old;
    }
    if (covered) {
        interval_replace(parent->blocks, &covered->range, &block->range);
        memory_forget_detached(memory, covered);
    } else if (behind) {
        interval_insert_before(parent->blocks, &behind->range, &block->range);
    } else {
        interval_insert(parent->blocks, &block->range);
    }
}

struct allocation *blocks_add(struct memory *memory, const struct knowledge *known,
                              struct allocation *parent, uintptr_t address, size_t size,
                              enum pool pool)
{
    uintptr_t end = address + size;
    /* An expandable segment is a row of mappings, and a block may lie across several. */
    if (UNLIKELY(!parent->blocks))
        parent->blocks =
            parent->allocator == ALLOCATOR_MAPPED ? &memory->mapped_blocks : &parent->block_tree;
    if (limit_is_full(LIMIT_BLOCKS, memory->block_count - memory->freed_blocks.count)) {
        blocks_forget(memory, parent, address, end);
        return NULL;
    }
    struct allocation *block = memory_new(memory, address, size, parent->kind, ALLOCATOR_BLOCK);
    if (!block)
        return NULL;
    block->parent = memory_retain(parent);
    block->context = parent->context;
    block->pool = pool;
    if (UNLIKELY(parent->pool != pool)) /* all threads read that cache line */
        parent->pool = pool;
    take_over(memory, known, block);
    memory->block_count++;
    if (LIKELY(!allocation_is_on_host(block)))
        *memory_keeper_slot(memory, address) = block;
    if (UNLIKELY(end > parent->range.end)) {
        FOR_EACH_OVERLAP(range, memory->index, parent->range.end, end)
        if (allocation_of(range)->allocator == ALLOCATOR_MAPPED)
            allocation_of(range)->blocks = &memory->mapped_blocks;
    }
    return block;
}

void blocks_free(struct memory *memory, struct allocation *block, const struct milestone *free)
{
    block->is_freed = true;
    block->freed = *free;
    if (!pool_caches(block->pool))
        memory_note_free(memory, block);
    list_append(&memory->freed_blocks, &block->link);
    if (limit_is_full(LIMIT_FREED_BLOCKS, memory->freed_blocks.count - 1))
        memory_forget(memory, CONTAINER(memory->freed_blocks.first, struct allocation, link));
}

void blocks_forget(struct memory *memory, const struct allocation *parent, uintptr_t start,
                   uintptr_t end)
{
    for (struct allocation *block;
         parent->blocks &&
         (block = allocation_of(interval_first_disjoint(*parent->blocks, start, end)));) {
        memory_retain(block);
        memory_forget(memory, block);
        /* A graph may still hold the block, and must learn that it went with its parent. */
        if (parent->is_freed && !block->is_freed) {
            block->is_freed = true;
            block->freed = parent->freed;
        }
        memory_release(memory, block);
    }
}

void blocks_release_predecessor(struct memory *memory, struct allocation *block, size_t index)
{
    struct allocation *old = block->predecessors[index];
    block->predecessors[index] = block->predecessors[--block->predecessor_count];
    memory_release(memory, old);
}

void blocks_release_predecessors(struct memory *memory, struct allocation *block)
{
    while (UNLIKELY(block->predecessor_count))
        blocks_release_predecessor(memory, block, 0);
}
