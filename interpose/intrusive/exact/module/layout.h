/* The memory that the host, the patches and the drain kernel share.
 *
 * A launch holds a ticket. Its patched accesses set one bit per byte in the context's table of
 * pages. A drain kernel follows it on the stream, moves that ticket's pages to the host as runs,
 * and signs the ticket's receipt. So the host never waits, and the table holds only what is
 * running. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define SHARED_FUNCTION static __host__ __device__ __forceinline__
#else
#define SHARED_FUNCTION static inline
#endif

/* The type that CUDA's atomic functions take. */
typedef unsigned long long word64;

enum {
    BLOCK_BYTES = 64, /* one word of bits */
    PAGE_SHIFT = 15,
    PAGE_BLOCKS = (1 << PAGE_SHIFT) / BLOCK_BYTES,
    TABLE_SLOTS = 1 << 16,
    RING_RUNS = 1 << 21,
    DRAIN_THREADS = 128,
    WARP_SIZE = 32,
    ARENA_ALIGNMENT_SHIFT = 16,
    INSTRUCTION_BYTES = 16,
    CODE_WORDS = 1 << 19,
    MOST_COMPARED = 32, /* pointers of one launch: see checksum.cuh */

    /* A key is, from the top: ticket, node, mode, page. Ticket 0 is never given out. */
    TICKET_BITS = 13,
    NODE_BITS = 15,
    MODE_BITS = 2,
    PAGE_BITS = 34,
    OWNER_BITS = TICKET_BITS + NODE_BITS,
    TICKETS = 1 << TICKET_BITS,
    NODES = 1 << NODE_BITS,
    MODES = 1 << MODE_BITS,
};

/* Why a launch is not covered. */
enum gap {
    GAP_NONE,
#define GAP(constant, words) GAP_##constant,
#include "interpose/intrusive/exact/module/gaps.def"
#undef GAP
    GAP_COUNT
};

/* Where a ticket's runs lie in the ring, among those of other tickets. */
struct ticket_progress {
    word64 inverted_begin, end; /* inverted, so that both start from zero and only grow */
    unsigned gap, blocks_drained;
};

/* Device memory, zero at first. */
struct arena {
    word64 keys[TABLE_SLOTS]; /* 0 in a free slot */
    word64 bits[TABLE_SLOTS][PAGE_BLOCKS];
    struct ticket_progress tickets[TICKETS];
    word64 sums[TICKETS][MOST_COMPARED];
    word64 ring_granted, ring_head;
    const unsigned *atomic_code; /* the mailbox's */
};

/* `repeats` blocks from block `first` of the key's page on, each with the bytes in `mask`. */
struct byte_run {
    word64 key, mask;
    unsigned first, repeats;
};

struct receipt {
    word64 begin, end;
    unsigned gap, done;
    unsigned char changed[MOST_COMPARED];
};

struct compared_spans {
    word64 addresses[MOST_COMPARED];
    unsigned sizes[MOST_COMPARED];
};

/* Pinned host memory. Ring positions only grow, and wrap when used as indexes. */
struct mailbox {
    word64 ring_tail; /* the host has read all before it */
    struct receipt receipts[TICKETS];
    struct byte_run ring[RING_RUNS];
    unsigned atomic_code[CODE_WORDS]; /* a bit per instruction: this load or store is atomic */
};

SHARED_FUNCTION word64 make_owner(unsigned ticket, unsigned node)
{
    return (word64)ticket << NODE_BITS | node;
}

/* Takes the low OWNER_BITS of `owner`. */
SHARED_FUNCTION word64 make_key(word64 owner, unsigned mode, word64 page)
{
    return (owner << MODE_BITS | mode) << PAGE_BITS | page;
}

SHARED_FUNCTION unsigned key_ticket(word64 key)
{
    return (unsigned)(key >> (NODE_BITS + MODE_BITS + PAGE_BITS));
}

SHARED_FUNCTION unsigned key_node(word64 key)
{
    return (unsigned)(key >> (MODE_BITS + PAGE_BITS)) % NODES;
}

SHARED_FUNCTION unsigned key_mode(word64 key)
{
    return (unsigned)(key >> PAGE_BITS) % MODES;
}

/* The run's address, in blocks. */
SHARED_FUNCTION word64 run_block(const struct byte_run *run)
{
    return (run->key & ((1ULL << PAGE_BITS) - 1)) * PAGE_BLOCKS + run->first;
}

/* All that a patch needs travels in its one user-data word, so nothing is uploaded per launch.
 * From the top: these flags, the arena, the owner. */
#define WORD_HAS_ATOMIC_CODE (1ULL << 63)
/* A graph's kernels all get the word that was set last. So it holds the first one's grid id in
 * the node's place, and each finds its node number from its own. */
#define WORD_IS_GRAPH (1ULL << 62)

SHARED_FUNCTION word64 make_context_word(word64 flags, word64 arena, word64 owner)
{
    return flags | arena >> ARENA_ALIGNMENT_SHIFT << OWNER_BITS | owner;
}

SHARED_FUNCTION unsigned node_number(word64 grid_id, word64 first_grid_id)
{
    return (unsigned)(grid_id - first_grid_id) % NODES;
}

SHARED_FUNCTION struct arena *word_arena(word64 word)
{
    return (struct arena *)(word << 2 >> (OWNER_BITS + 2) << ARENA_ALIGNMENT_SHIFT);
}

/* An instruction's bit in `atomic_code`. Code 256 MiB apart shares bits, which at worst lets a
 * plain access pass for an atomic one. */
SHARED_FUNCTION unsigned code_bit(word64 pc)
{
    return (unsigned)(pc / INSTRUCTION_BYTES % (CODE_WORDS * 32ULL));
}
