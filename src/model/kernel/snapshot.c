#include "src/model/kernel/snapshot.h"

#include "src/model/limits.h"
#include "src/support/common.h"
#include "src/support/hash.h"

#include <stdlib.h>
#include <string.h>

enum { OWNER_BITS = 13 }; /* for twice as many words as CUDA allows in arguments */

void pointer_find_owner(struct pointer *pointer, struct allocation *keeper)
{
    uintptr_t word = pointer->address;
    const struct allocation *holder = allocation_root(keeper);
    const struct allocation *owner =
        allocation_is_on_host(keeper) ? memory_owner(keeper, word) : keeper;
    /* Outside its live blocks, a caching pool's memory is in use only if it serves graphs, whose
     * nodes keep the addresses of blocks that were freed in the capture. Other words are stale. */
    bool is_spare =
        holder->blocks && pool_caches(holder->pool) && (owner == holder || owner->is_freed);
    bool is_mapping = holder->allocator == ALLOCATOR_MAPPED;
    if (is_spare && !holder->serves_graphs) {
        pointer->owner_start = pointer->owner_end = word;
        return;
    }
    if (is_spare)
        owner = holder;
    pointer->may_pass_owner = is_mapping && owner == holder;
    pointer->owner_is_freed = owner->is_freed;
    pointer->is_at_start = word == owner->base;
    pointer->owner_start = owner->range.start;
    pointer->owner_end = owner->range.end;
}

/* Where Linux puts the heap, stacks and mappings. A struct's padding is full of such addresses,
 * left over on the stack, and they would make each launch's shape a new one. */
static inline bool is_host_address(uintptr_t word)
{
    static const bool by_top_byte[256] = {
        [0x55 ... 0x56] = true, [0x70 ... 0x7f] = true, [0xaa] = true, [0xff] = true};
    return !(word >> 48) & by_top_byte[(uint8_t)(word >> 40)];
}

HOT_CODE uint64_t launch_grid_hash(const struct launch *launch)
{
    uint64_t hash = 0;
    for (size_t axis = 0; axis < COUNT_OF(launch->grid); axis++)
        hash = hash_word(hash, (uint64_t)launch->grid[axis] << 32 | launch->block[axis]);
    return hash;
}

/* Adds the bytes behind the last whole word. */
static inline uint64_t hash_rest(uint64_t hash, const struct launch *launch)
{
    uint32_t bytes = launch->kernel->argument_bytes;
    for (uint32_t offset = bytes - bytes % WORD; offset < bytes; offset++)
        hash = hash_word(hash, launch->arguments[offset]);
    return hash;
}

HOT_CODE uint64_t launch_outline(const struct memory *memory, const struct launch *launch)
{
    uint64_t outline = launch_grid_hash(launch);
    for (uint32_t offset = 0; offset + WORD <= launch->kernel->argument_bytes; offset += WORD) {
        uintptr_t word = launch_word(launch, offset);
        bool is_address = is_host_address(word) || (UNLIKELY(memory_may_hold(memory, word)) &&
                                                    memory_is_surely_device(memory, word));
        outline = hash_word(outline, is_address ? 1 : word);
    }
    return hash_rest(outline, launch);
}

struct first_pointer {
    uint64_t pass; /* the entry is free in any other */
    uintptr_t owner_start, address;
    uint32_t offset;
};

/* The first pointer of this launch_shape into the same owner, which may be `pointer` itself. Only
 * 1 << `bits` entries are used, so that those of small launches stay cached. */
static const struct first_pointer *first_into_owner(const struct pointer *pointer, uint64_t pass,
                                                    unsigned bits)
{
    static struct first_pointer table[1 << OWNER_BITS];
    for (size_t slot = map_key(0, pointer->owner_start) >> (64 - bits);; slot++) {
        struct first_pointer *entry = &table[slot & ((1U << bits) - 1)];
        if (entry->pass != pass)
            *entry = (struct first_pointer){pass, pointer->owner_start, pointer->address,
                                            pointer->offset};
        if (entry->owner_start == pointer->owner_start)
            return entry;
    }
}

uint64_t launch_shape(struct memory *memory, const struct launch *launch)
{
    uint32_t bytes = launch->kernel->argument_bytes, offset = 0;
    uint64_t shape = launch_grid_hash(launch);
    static uint64_t passes;
    uint64_t pass = ++passes;
    unsigned bits = 1;
    while (1U << bits < 2 * (bytes / WORD) && bits < OWNER_BITS)
        bits++;
    struct pointer pointer;
    for (; offset + WORD <= bytes; offset += WORD) {
        uintptr_t word = launch_word(launch, offset);
        if (!word)
            continue; /* as are most in a large struct */
        if (!launch_pointer(memory, launch, offset, &pointer)) {
            shape = hash_word(shape + offset, is_host_address(word) ? 1 : word);
            continue;
        }
        shape = hash_word(shape, offset);
        const struct first_pointer *first =
            pointer.owner_start < pointer.owner_end ? first_into_owner(&pointer, pass, bits) : NULL;
        if (first && first->offset != offset)
            shape = map_key(map_key(shape, first->offset), word - first->address);
    }
    return hash_rest(shape, launch) | 1;
}

static int by_address(const void *left, const void *right)
{
    const struct pointer *one = left, *other = right;
    if (one->address != other->address)
        return one->address < other->address ? -1 : 1;
    return one->offset < other->offset ? -1 : 1;
}

struct snapshot *snapshot_take(struct memory *memory, const struct launch *launch, stack_id stack)
{
    uint32_t bytes = launch->kernel->argument_bytes;
    struct pointer pointer;
    size_t count = 0;
    for (uint32_t offset = 0; offset + WORD <= bytes; offset += WORD)
        count += launch_pointer(memory, launch, offset, &pointer);
    struct snapshot *snapshot = model_calloc(1, sizeof *snapshot + count * sizeof pointer + bytes);
    if (!snapshot)
        return NULL;
    *snapshot = (struct snapshot){
        .launch = *launch, .outline = launch_outline(memory, launch), .stack = stack};
    if (bytes)
        snapshot->launch.arguments = memcpy(snapshot->pointers + count, launch->arguments, bytes);
    for (uint32_t offset = 0; offset + WORD <= bytes; offset += WORD)
        if (launch_pointer(memory, launch, offset, &pointer))
            snapshot->pointers[snapshot->pointer_count++] = pointer;
    qsort(snapshot->pointers, count, sizeof pointer, by_address);
    return snapshot;
}

void snapshots_free(struct snapshot **snapshots, size_t count)
{
    for (size_t i = 0; snapshots && i < count; i++)
        free(snapshots[i]);
    free(snapshots);
}
