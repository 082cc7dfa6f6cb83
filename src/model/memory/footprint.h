/* All the memory that one call touches, kept to be compared as a whole: the members of a batch or
 * a graph with each other, or under --exact one call with another.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/memory/accesses.h"
#include "src/model/order/order.h"

#define ALL_BYTES UINT64_MAX

struct extent {
    struct address_range range;
    uint64_t mask;                 /* of each 64-byte block, the bytes that are touched */
    struct region *strided;        /* owned; NULL if linear */
    struct allocation *allocation; /* referenced; NULL if it was not looked up */
    uint32_t member;               /* indexes `parties` */
    struct use use;
};

/* Start from {0}. */
struct footprint {
    struct extent *extents;
    size_t count, capacity;
    struct party *parties;
    size_t party_count;
    uintptr_t start, end;
    bool has_atomic_reads, has_frees;
    bool owns_any; /* some extent has `strided` or `allocation` */

    /* Its index, made at the first search; after that, nothing more is added. A node's key is its
     * extent's number. */
    struct interval *nodes, *reads, *writes;
};

/* Makes room for the parties. */
bool footprint_start(struct footprint *footprint, size_t party_count);

/* `allocation` may be NULL. */
void footprint_add(struct footprint *footprint, uint32_t member, struct use use,
                   const struct region *region, uint64_t mask, struct allocation *allocation);

/* The first byte of the extent within [start, end), or 0. */
uintptr_t extent_meets_range(const struct extent *extent, uintptr_t start, uintptr_t end);

/* Calls `visit` for each extent of `a` and of `b` that share a byte, unless both only read.
 * If `a` is `b`, each pair of different members comes once. */
typedef void pair_visitor(void *context, const struct extent *of_a, const struct extent *of_b,
                          uintptr_t address);
void footprint_pairs(struct footprint *a, struct footprint *b, pair_visitor *visit, void *context);

/* Whether one side may poll a flag that the other sets: it atomically reads what the other writes
 * atomically, or by a copy or the like. */
bool footprints_share_flag(struct footprint *a, struct footprint *b);

/* Empties it, but keeps its arrays. */
void footprint_clear(struct footprint *footprint, struct memory *memory);
void footprint_free(struct footprint *footprint, struct memory *memory);
