#include "src/model/memory/region_index.h"

#include "src/model/limits.h"

#include <stdlib.h>

/* A 2D or 3D region. Tiles side by side sort side by side, so a subtree's columns stay narrow. */
struct tile {
    struct region region;
    struct columns by_row, by_slice; /* cover the tile's subtree, at each of its two pitches */
};

static void cover_child(struct tile *tile, const struct interval *child)
{
    if (!child)
        return;
    tile->by_row = columns_join(tile->by_row, indexed_region_of(child)->tile->by_row);
    tile->by_slice = columns_join(tile->by_slice, indexed_region_of(child)->tile->by_slice);
}

static void summarize(struct interval *node)
{
    struct tile *tile = indexed_region_of(node)->tile;
    tile->by_row = region_columns(&tile->region, tile->region.row_pitch);
    tile->by_slice = region_columns(&tile->region, tile->region.slice_pitch);
    cover_child(tile, node->left);
    cover_child(tile, node->right);
}

bool region_index_add(struct region_index *index, struct indexed_region *entry,
                      const struct region *region, uint64_t key)
{
    *entry = (struct indexed_region){
        .range = {.start = region->address, .end = region_end(region), .key = key}};
    if (region_is_linear(region)) {
        interval_insert(&index->linear, &entry->range);
        return true;
    }
    if (!(entry->tile = model_calloc(1, sizeof *entry->tile)))
        return false;
    entry->tile->region = *region;
    interval_insert_summarized(&index->tiles, &entry->range, summarize);
    return true;
}

void region_index_remove(struct region_index *index, struct indexed_region *entry)
{
    if (entry->tile) {
        interval_remove_summarized(&index->tiles, &entry->range, summarize);
        free(entry->tile);
        entry->tile = NULL;
    } else {
        interval_remove(&index->linear, &entry->range);
    }
}

struct indexed_region *region_index_any(const struct region_index *index)
{
    /* A caller that empties the index then works along one edge of the tree, which stays cached. */
    struct interval *first = index->linear ? index->linear : index->tiles;
    while (first && first->left)
        first = first->left;
    return indexed_region_of(first);
}

static struct interval *next_linear(struct interval *root, const struct interval *after,
                                    const struct region *region)
{
    uintptr_t from = region->address, end = region_end(region);
    struct interval *found;
    while (from && (found = interval_next(root, after, from, end))) {
        if (region_meets_range(region, found->start, found->end))
            return found;
        /* It lies between two rows. What sorts behind it matters only if it reaches the next. */
        from = region_meets_range(region, found->end, end);
        after = found;
    }
    return NULL;
}

/* As interval_next, but it passes over subtrees whose columns the region does not touch. */
static struct interval *next_tile(struct interval *root, const struct interval *after,
                                  const struct region *region)
{
    for (; root && root->reach > region->address; root = root->right) {
        const struct tile *tile = indexed_region_of(root)->tile;
        if (columns_exclude(tile->by_row, region) || columns_exclude(tile->by_slice, region))
            return NULL;
        if (after && !interval_sorts_before(after, root))
            continue;
        struct interval *found = next_tile(root->left, after, region);
        if (found || root->start >= region_end(region))
            return found;
        const struct region *own = &tile->region;
        if (root->end > region->address &&
            !columns_exclude(region_columns(own, own->row_pitch), region) &&
            !columns_exclude(region_columns(own, own->slice_pitch), region))
            return root;
    }
    return NULL;
}

struct indexed_region *region_search_next(struct region_search *search)
{
    if (!search->in_tiles) {
        search->last = next_linear(search->index->linear, search->last, search->region);
        search->in_tiles = !search->last;
    }
    if (search->in_tiles)
        search->last = next_tile(search->index->tiles, search->last, search->region);
    return indexed_region_of(search->last);
}

struct region indexed_region_bytes(const struct indexed_region *entry)
{
    return entry->tile ? entry->tile->region
                       : region_linear(entry->range.start, entry->range.end - entry->range.start);
}

uintptr_t indexed_region_meets(const struct indexed_region *entry, const struct region *region)
{
    return entry->tile ? region_meets(&entry->tile->region, region)
                       : region_meets_range(region, entry->range.start, entry->range.end);
}
