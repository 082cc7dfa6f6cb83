#include "src/model/memory/footprint.h"

#include "src/model/limits.h"

#include <stdlib.h>

enum { BLOCK = 64 };

bool footprint_start(struct footprint *footprint, size_t party_count)
{
    footprint->parties = model_calloc(party_count, sizeof *footprint->parties);
    footprint->party_count = footprint->parties ? party_count : 0;
    return footprint->parties;
}

void footprint_add(struct footprint *footprint, uint32_t member, struct use use,
                   const struct region *region, uint64_t mask, struct allocation *allocation)
{
    if (!model_grow(&footprint->extents, footprint->count, &footprint->capacity,
                    sizeof *footprint->extents))
        return;
    struct extent *extent = &footprint->extents[footprint->count];
    extent->range.start = region->address;
    extent->range.end = region_end(region);
    extent->mask = mask;
    extent->allocation = allocation ? memory_retain(allocation) : NULL;
    extent->member = member;
    extent->use = use;
    extent->strided = LIKELY(region_is_linear(region)) ? NULL : model_calloc(1, sizeof *region);
    if (UNLIKELY(extent->strided))
        *extent->strided = *region;
    footprint->has_atomic_reads |= use.mode == ACCESS_ATOMIC_READ;
    footprint->owns_any |= extent->strided || allocation;
    footprint->has_frees |= use.mode == ACCESS_FREE;
    if (!footprint->count++ || extent->range.start < footprint->start)
        footprint->start = extent->range.start;
    if (extent->range.end > footprint->end)
        footprint->end = extent->range.end;
}

static uintptr_t first_masked(uint64_t mask, uintptr_t start, uintptr_t end)
{
    unsigned shift = start % BLOCK;
    uint64_t from_start = shift ? mask >> shift | mask << (BLOCK - shift) : mask;
    if (!mask || start >= end)
        return 0;
    uintptr_t first = start + (unsigned)__builtin_ctzll(from_start);
    return first < end ? first : 0;
}

static uintptr_t first_common(const struct extent *extent, uint64_t mask, uintptr_t start,
                              uintptr_t end)
{
    if (start < extent->range.start)
        start = extent->range.start;
    if (end > extent->range.end)
        end = extent->range.end;
    if (!extent->strided)
        return first_masked(mask & extent->mask, start, end);
    /* Leapfrog between the next byte in a row and the next byte in the mask. */
    while (start && (start = region_meets_range(extent->strided, start, end))) {
        uintptr_t masked = first_masked(mask, start, end);
        if (masked == start)
            break;
        start = masked;
    }
    return start;
}

uintptr_t extent_meets_range(const struct extent *extent, uintptr_t start, uintptr_t end)
{
    return first_common(extent, ALL_BYTES, start, end);
}

static uintptr_t extents_meet(const struct extent *a, const struct extent *b)
{
    if (a->strided && b->strided)
        return region_meets(a->strided, b->strided);
    return b->strided ? first_common(b, a->mask, a->range.start, a->range.end)
                      : first_common(a, b->mask, b->range.start, b->range.end);
}

static void build_index(struct footprint *footprint)
{
    if (footprint->nodes ||
        !(footprint->nodes = model_calloc(footprint->count, sizeof *footprint->nodes)))
        return;
    for (size_t i = 0; i < footprint->count; i++) {
        const struct extent *extent = &footprint->extents[i];
        footprint->nodes[i] =
            (struct interval){.start = extent->range.start, .end = extent->range.end, .key = i};
        interval_insert(use_may_write(extent->use) ? &footprint->writes : &footprint->reads,
                        &footprint->nodes[i]);
    }
}

struct search {
    pair_visitor *visit;
    void *context;
    const struct footprint *indexed;
    bool swapped, within;
    size_t pairs;
};

static void visit_overlaps(struct search *search, const struct extent *one, struct interval *tree)
{
    FOR_EACH_OVERLAP(range, tree, one->range.start, one->range.end)
    {
        const struct extent *other = &search->indexed->extents[range->key];
        if (limit_is_full(LIMIT_PAIRS, search->pairs++))
            return;
        uintptr_t address =
            search->within && other->member >= one->member ? 0 : extents_meet(one, other);
        if (address && search->swapped)
            search->visit(search->context, other, one, address);
        else if (address)
            search->visit(search->context, one, other, address);
    }
}

void footprint_pairs(struct footprint *a, struct footprint *b, pair_visitor *visit, void *context)
{
    if (a->start >= b->end || b->start >= a->end)
        return;
    struct search search = {visit, context, .swapped = a->count < b->count, .within = a == b};
    struct footprint *walked = search.swapped ? b : a, *indexed = search.swapped ? a : b;
    search.indexed = indexed;
    build_index(indexed);
    for (size_t i = 0; i < walked->count; i++) {
        const struct extent *extent = &walked->extents[i];
        visit_overlaps(&search, extent, indexed->writes);
        if (use_may_write(extent->use))
            visit_overlaps(&search, extent, indexed->reads);
    }
}

void footprint_clear(struct footprint *footprint, struct memory *memory)
{
    for (size_t i = 0; footprint->owns_any && i < footprint->count; i++) {
        free(footprint->extents[i].strided);
        if (footprint->extents[i].allocation)
            memory_release(memory, footprint->extents[i].allocation);
    }
    free(footprint->nodes);
    *footprint = (struct footprint){.extents = footprint->extents,
                                    .capacity = footprint->capacity,
                                    .parties = footprint->parties,
                                    .party_count = footprint->party_count};
}

void footprint_free(struct footprint *footprint, struct memory *memory)
{
    footprint_clear(footprint, memory);
    free(footprint->extents);
    free(footprint->parties);
    *footprint = (struct footprint){0};
}

struct flag_search {
    const struct footprint *a, *b;
    bool found;
};

static bool sets_flag(const struct footprint *footprint, const struct extent *extent)
{
    return extent->use.mode == ACCESS_ATOMIC ||
           (!use_is_lifetime(extent->use) && !footprint->parties[extent->member].recorded &&
            use_is_observed(extent->use));
}

static void find_flag(void *context, const struct extent *a, const struct extent *b,
                      uintptr_t address)
{
    (void)address;
    struct flag_search *search = context;
    search->found |= (a->use.mode == ACCESS_ATOMIC_READ && sets_flag(search->b, b)) ||
                     (b->use.mode == ACCESS_ATOMIC_READ && sets_flag(search->a, a));
}

bool footprints_share_flag(struct footprint *a, struct footprint *b)
{
    struct flag_search search = {a, b, false};
    if (a->has_atomic_reads || b->has_atomic_reads)
        footprint_pairs(a, b, find_flag, &search);
    return search.found;
}
