/* A snapshot is what one launch was given, as it stood at the launch. A recording arrives later,
 * when the allocations may have changed, and is read against it. The caller holds the engine lock.
 */
#pragma once

#include "src/model/memory/memory.h"

/* A word of the arguments that points into an allocation or a pool's block, its owner. */
struct pointer {
    uint32_t offset;     /* in the arguments */
    bool may_pass_owner; /* that is one of a row of mappings, which a buffer may lie across */
    bool is_on_device;
    bool owner_is_freed;
    bool is_at_start; /* of the owner, as the program was given it */
    uintptr_t address, owner_start, owner_end;
};

/* How much of a kernel's accesses its recording tells. */
enum coverage {
    COVERAGE_FULL,
    COVERAGE_PARTIAL, /* at least which arguments it writes */
    COVERAGE_NONE,
};

struct snapshot {
    struct launch launch; /* it owns the arguments */
    uint64_t outline;
    stack_id stack;
    enum coverage coverage;
    size_t pointer_count;
    struct pointer pointers[]; /* by address */
};

/* Of its grid and its block. */
uint64_t launch_grid_hash(const struct launch *launch);

/* A launch's shape is a hash of all that may decide how far it reaches from its pointers: the grid,
 * the other arguments, and the distances between pointers into one owner. Never 0. */
uint64_t launch_shape(struct memory *memory, const struct launch *launch);

/* Its outline is the same but for the distances, which takes no look at any block. */
uint64_t launch_outline(const struct memory *memory, const struct launch *launch);

/* For launch_pointer, where the keeper is no live block. */
void pointer_find_owner(struct pointer *pointer, struct allocation *keeper);

/* Whether the word at `offset` is a pointer. Inline, since each launch asks of every word. */
static inline ALWAYS_INLINE bool launch_pointer(struct memory *memory, const struct launch *launch,
                                                uint32_t offset, struct pointer *pointer)
{
    uintptr_t word = launch_word(launch, offset);
    struct allocation *keeper = memory_may_hold(memory, word) ? memory_keeper(memory, word) : NULL;
    if (!keeper)
        return false;
    *pointer = (struct pointer){.offset = offset,
                                .is_on_device = keeper->kind == MEMORY_DEVICE,
                                .is_at_start = word == keeper->base,
                                .address = word,
                                .owner_start = keeper->range.start,
                                .owner_end = keeper->range.end};
    if (UNLIKELY(!keeper->parent || keeper->is_freed))
        pointer_find_owner(pointer, keeper);
    return true;
}

/* NULL if memory runs out; else the caller frees it. */
struct snapshot *snapshot_take(struct memory *memory, const struct launch *launch, stack_id stack);

/* Frees an array and its snapshots. Any of them may be NULL. */
void snapshots_free(struct snapshot **snapshots, size_t count);
