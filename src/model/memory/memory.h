/* Allocations, live and lately freed. The caller holds the engine lock. */
#pragma once

#include "src/model/actor.h"
#include "src/model/memory/region_index.h"
#include "src/model/order/clock.h"
#include "src/support/interval.h"
#include "src/support/list.h"
#include "src/support/map.h"

/* The call that began or ended an allocation's life. */
struct milestone {
    struct call_site site;
    struct stream_label stream; /* if it was stream-ordered */
    uint64_t serial;            /* its place among all operations, by submission */
};

enum { MOST_PREDECESSORS = 4, HELD_ACCESSES = 3 };

struct allocation {
    struct interval range; /* a freed block's shrinks as new blocks take its place */
    uintptr_t base;        /* with `size`, what the program was given */
    enum memory_kind kind : 4;
    enum allocator allocator : 4;
    enum pool pool : 4; /* that handed it out, or that cuts blocks from it */
    bool indexed : 1;   /* memory_find gives it */
    bool is_freed : 1;
    bool touched : 1;       /* it may hold something: it is no longer fresh */
    bool vendor : 1;        /* made under one of NVIDIA's libraries */
    bool discovered : 1;    /* the driver knows it, but no call that we saw made it: a symbol */
    bool by_graph : 1;      /* made by a graph's node */
    bool unwatchable : 1;   /* a write to it was forgotten at a limit, so changes prove nothing */
    bool unmapped : 1;      /* it is freed, and the driver knows of nothing at its address */
    bool serves_graphs : 1; /* it is a graph's private pool: blocks were cut from it in a capture */
    bool freed_in_capture : 1;
    bool used_after_free : 1; /* a caching pool's block, which the program manages by itself */
    bool reuse_reported : 1;  /* a freed block that has had a warning for its reuse */
    bool has_unseen_neighbours : 1; /* its pool hands out other blocks that nobody tells of */
    bool used_in_parts : 1; /* --guard: CUDA has been given an address in the middle of it */
    uint8_t predecessor_count;
    uint16_t last_lane;                 /* of its last plausible use; 0 before the first */
    uint16_t held_sorts[HELD_ACCESSES]; /* see struct block; 0 where none is held */
    stamp begins; /* of a stream-ordered allocation, which every use must follow; else 0 */
    struct point all_uses, all_writes; /* the frontiers (accesses.h) of its unfinished accesses */
    struct allocation *parent;         /* referenced; NULL but in a block */
    struct interval *
        *blocks; /* see blocks.h; NULL until there is one, then `block_tree` or `mapped_blocks` */

    /* A launch reads only the members above, which fill two cache lines. */
    size_t size;
    uint32_t references;
    struct interval *block_tree;

    struct allocation *predecessors[MOST_PREDECESSORS]; /* referenced */

    struct region_index reads, writes; /* its unfinished accesses */

    /* Pinned memory: kernels that may write it, and the lowest address that they were given. */
    struct point kernel_writes;
    uintptr_t lowest_kernel_write;

    handle context;
    handle
        backing; /* the physical memory that cuMemMap put here, which it may also map elsewhere */
    struct allocation *next_alias; /* a ring of the live mappings of one `backing`, or NULL */
    struct milestone made, freed;
    struct allocation *freed_with; /* the next one that the call in progress frees */
    struct link link;              /* in a freed list, or the spare one */
};

enum { MEMORY_CACHE_BITS = 10, KEEPER_CACHE_BITS = 14 };

struct memory {
    struct interval *index; /* live and lately freed allocations, which never overlap */
    struct allocation *cache[1 << MEMORY_CACHE_BITS];
    uintptr_t lowest, highest; /* no allocation has ever lain outside these */
    size_t indexed_count;
    struct list freed, spare;
    struct map mappings;        /* one allocation for each `backing` */
    struct allocation pageable; /* stands for all memory that CUDA does not know */
    struct accesses *accesses;

    struct allocation *keepers[1 << KEEPER_CACHE_BITS]; /* memory_keeper's cache */
    struct interval *mapped_blocks;                     /* the blocks of all mappings together */
    size_t block_count;
    struct list freed_blocks, spare_blocks;
    struct interval *past_owners; /* freed blocks, which overlap: see blocks_remember */
    struct list past_owners_by_age;
};

static inline bool allocation_holds(const struct allocation *allocation, uintptr_t address)
{
    return address >= allocation->range.start && address < allocation->range.end;
}

static inline struct region allocation_region(const struct allocation *allocation)
{
    return region_linear(allocation->range.start, allocation->range.end - allocation->range.start);
}

static inline bool allocation_is_on_host(const struct allocation *allocation)
{
    return allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_PAGEABLE;
}

/* A block's parent, or any other allocation itself. */
static inline struct allocation *allocation_root(const struct allocation *allocation)
{
    return allocation->parent ? allocation->parent : (struct allocation *)allocation;
}

static inline struct allocation *allocation_of(const struct interval *range)
{
    return CONTAINER(range, struct allocation, range);
}

void memory_start(struct memory *memory, struct accesses *accesses);

/* The allocation, live or freed, that holds `address`; NULL if there is none. Never a block. */
static inline struct allocation *memory_find(struct memory *memory, uintptr_t address)
{
    if (address < memory->lowest || address >= memory->highest)
        return NULL;
    struct allocation **cached = &memory->cache[map_key(0, address) >> (64 - MEMORY_CACHE_BITS)];
    if (!*cached || !(*cached)->indexed || (*cached)->parent || !allocation_holds(*cached, address))
        *cached = allocation_of(interval_next(memory->index, NULL, address, address + 1));
    return *cached;
}

/* The same, but `pageable` if there is none. */
struct allocation *memory_holder(struct memory *memory, uintptr_t address);

/* The block of `parent` that holds `address`, or NULL. */
static inline struct allocation *memory_block(const struct allocation *parent, uintptr_t address)
{
    return parent->blocks
               ? allocation_of(interval_next(*parent->blocks, NULL, address, address + 1))
               : NULL;
}

/* That block, or else `parent`. */
static inline struct allocation *memory_owner(struct allocation *parent, uintptr_t address)
{
    struct allocation *block = memory_block(parent, address);
    return block ? block : parent;
}

static inline struct allocation **memory_keeper_slot(struct memory *memory, uintptr_t address)
{
    return &memory->keepers[map_key(0, address) >> (64 - KEEPER_CACHE_BITS)];
}

struct allocation *memory_find_keeper(struct memory *memory, uintptr_t address);

/* The allocation that keeps the accesses to `address`, or NULL. That is the block, if there is one.
 * But blocks of host memory leave it to their parent, where the checks of uploads look. */
static inline struct allocation *memory_keeper(struct memory *memory, uintptr_t address)
{
    if (address < memory->lowest || address >= memory->highest)
        return NULL;
    struct allocation *cached = *memory_keeper_slot(memory, address);
    if (cached && cached->indexed && !cached->blocks && allocation_holds(cached, address) &&
        !(cached->parent && allocation_is_on_host(cached)))
        return cached;
    return memory_find_keeper(memory, address);
}

/* An allocation that counts as indexed, for the caller to insert. NULL if memory runs out. */
struct allocation *memory_new(struct memory *memory, uintptr_t address, size_t size,
                              enum memory_kind kind, enum allocator allocator);

/* Adds an allocation, and forgets the older ones that it overlaps. NULL at a limit. */
struct allocation *memory_add(struct memory *memory, uintptr_t address, size_t size,
                              enum memory_kind kind, enum allocator allocator);
void memory_set_backing(struct memory *memory, struct allocation *allocation, handle backing);

/* After cuMemRelease: existing mappings stay, but the driver may reuse the handle's value. */
void memory_release_backing(struct memory *memory, handle backing);

/* A graph's allocation has its address from the start, before any launch gives it a life. */
void memory_reserve(struct memory *memory, uintptr_t address, size_t size);

/* A free is applied before the call, since its address can be handed out again at once. The caller
 * keeps a reference, and then undoes or finishes it. */
void memory_begin_free(struct memory *memory, struct allocation *allocation, struct milestone free);
void memory_undo_free(struct memory *memory, struct allocation *allocation);
void memory_finish_free(struct memory *memory, struct allocation *allocation);

/* Takes it out of the index. It lives on while it is referenced. */
void memory_forget(struct memory *memory, struct allocation *allocation);

static inline struct allocation *memory_retain(struct allocation *allocation)
{
    allocation->references++;
    return allocation;
}

void memory_release(struct memory *memory, struct allocation *allocation);
