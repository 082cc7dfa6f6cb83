/* The geometry of linear, 2D and 3D regions. */
#pragma once

#include "src/model/operation.h"

static inline struct region region_linear(uintptr_t address, size_t size)
{
    return (struct region){.address = address, .width = size, .rows = 1, .slices = 1};
}

/* All addresses but 0, which stands for none. */
static inline struct region region_everything(void)
{
    return region_linear(1, UINTPTR_MAX - 1);
}

static inline bool region_is_linear(const struct region *region)
{
    return region->rows == 1 && region->slices == 1;
}

/* The rest take only what this returns: the same bytes, with contiguous rows and slices merged.
 * The width is 0 if there are none, or if CUDA would refuse the shape. */
struct region region_normalize(const struct region *region);

static inline size_t region_bytes(const struct region *region)
{
    return region->width * region->rows * region->slices;
}

/* One past the last byte. */
static inline uintptr_t region_end(const struct region *region)
{
    return region->address + (region->slices - 1) * region->slice_pitch +
           (region->rows - 1) * region->row_pitch + region->width;
}

/* Where row `index` starts, counting on through the slices. */
uintptr_t region_row(const struct region *region, size_t index);

/* These give the first byte in common, or 0 if there is none. */
uintptr_t region_meets_range(const struct region *region, uintptr_t start, uintptr_t end);
uintptr_t region_meets(const struct region *a, const struct region *b);

bool region_equals(const struct region *a, const struct region *b);

/* With all memory laid out in rows of `pitch` bytes: the `width` columns from `start` on, which may
 * wrap around. They tell apart tiles that lie side by side in a pitched array, whose spans overlap,
 * without a visit to their rows. {0} stands for all columns. */
struct columns {
    size_t pitch, start, width;
};

/* Columns that cover the region, and columns that cover both `a` and `b`. */
struct columns region_columns(const struct region *region, size_t pitch);
struct columns columns_join(struct columns a, struct columns b);

/* Whether the region certainly has no byte in the columns. */
bool columns_exclude(struct columns columns, const struct region *region);
