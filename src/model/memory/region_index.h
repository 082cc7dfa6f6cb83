/* A set of regions that may overlap, searched for those that share a byte with a given one. A
 * search passes over those that only lie between its rows, so n tiles of one array do not cost n
 * each. */
#pragma once

#include "src/model/memory/region.h"
#include "src/support/interval.h"
#include "src/support/list.h"

/* A member of the item that is indexed. */
struct indexed_region {
    struct interval range; /* the span */
    struct tile *tile;     /* NULL if the region is all of its span */
};

static inline struct indexed_region *indexed_region_of(const struct interval *range)
{
    return CONTAINER(range, struct indexed_region, range);
}

/* {0} is empty. */
struct region_index {
    struct interval *linear, *tiles;
};

/* `key` tells apart the entries with one address. Returns false if memory runs out. */
bool region_index_add(struct region_index *index, struct indexed_region *entry,
                      const struct region *region, uint64_t key);
void region_index_remove(struct region_index *index, struct indexed_region *entry);

/* The entry that was added with this region and key, or NULL. */
static inline struct indexed_region *region_index_find(const struct region_index *index,
                                                       const struct region *region, uint64_t key)
{
    struct interval *root = region_is_linear(region) ? index->linear : index->tiles;
    return indexed_region_of(interval_find(root, region->address, key));
}

static inline bool region_index_is_empty(const struct region_index *index)
{
    return !index->linear && !index->tiles;
}

/* Any entry, or NULL if there is none. */
struct indexed_region *region_index_any(const struct region_index *index);

/* A search for the entries that may share a byte with `region`. Set the first two members. */
struct region_search {
    const struct region_index *index;
    const struct region *region;
    const struct interval *last; /* what it gave last */
    bool in_tiles;
};

/* The next, or NULL. The last may have been removed meanwhile, if its memory is still there. Each
 * linear entry that it gives does share a byte; of tiles with unlike pitches, some may not. */
struct indexed_region *region_search_next(struct region_search *search);

struct region indexed_region_bytes(const struct indexed_region *entry);

/* The first byte that the entry has in common with `region`, or 0. */
uintptr_t indexed_region_meets(const struct indexed_region *entry, const struct region *region);
