#include "src/model/memory/region.h"

#include "src/model/limits.h"

/* Whether `count` parts of `*span` bytes, `pitch` apart, fit; if so `*span` becomes their span. */
static bool widen(size_t *span, size_t count, size_t pitch)
{
    size_t before_last;
    return count == 1 ||
           (count && pitch >= *span && !__builtin_mul_overflow(count - 1, pitch, &before_last) &&
            !__builtin_add_overflow(before_last, *span, span));
}

static void merge_rows(struct region *region)
{
    if (region->rows == 1 || region->row_pitch == region->width) {
        region->width *= region->rows;
        region->rows = region->slices;
        region->row_pitch = region->slices > 1 ? region->slice_pitch : 0;
        region->slices = 1;
    } else if (region->slice_pitch == region->rows * region->row_pitch) {
        region->rows *= region->slices;
        region->slices = 1;
    }
    if (region->slices == 1)
        region->slice_pitch = 0;
}

struct region region_normalize(const struct region *region)
{
    size_t span = region->width;
    if (!span || region->kind == MEMORY_ARRAY || !region->address ||
        !widen(&span, region->rows, region->row_pitch) ||
        !widen(&span, region->slices, region->slice_pitch) || span > UINTPTR_MAX - region->address)
        return region_linear(0, 0);
    if (region_is_linear(region))
        return region_linear(region->address, region->width);
    struct region merged = *region;
    merge_rows(&merged);
    merge_rows(&merged);
    return merged;
}

uintptr_t region_row(const struct region *region, size_t index)
{
    return region->address + index / region->rows * region->slice_pitch +
           index % region->rows * region->row_pitch;
}

/* Of parts of `span` bytes, `pitch` apart, the first that ends behind `offset`. */
static size_t first_part_behind(size_t offset, size_t span, size_t pitch)
{
    return offset < span ? 0 : (offset - span) / pitch + 1;
}

uintptr_t region_meets_range(const struct region *region, uintptr_t start, uintptr_t end)
{
    if (start >= region_end(region))
        return 0;
    uintptr_t row = region->address;
    size_t slice_span = (region->rows - 1) * region->row_pitch + region->width;
    if (start > row && region->slices > 1)
        row +=
            region->slice_pitch * first_part_behind(start - row, slice_span, region->slice_pitch);
    if (start > row && region->rows > 1)
        row += region->row_pitch * first_part_behind(start - row, region->width, region->row_pitch);
    uintptr_t first = row > start ? row : start;
    return first < end ? first : 0;
}

struct columns region_columns(const struct region *region, size_t pitch)
{
    if (!pitch)
        return (struct columns){0};
    /* Rows, and then slices, either fall on the same columns or widen them. */
    size_t width = region->width;
    if (region->row_pitch % pitch)
        width += (region->rows - 1) * region->row_pitch;
    if (region->slice_pitch % pitch)
        width += (region->slices - 1) * region->slice_pitch;
    return width < pitch ? (struct columns){pitch, region->address % pitch, width}
                         : (struct columns){0};
}

struct columns columns_join(struct columns a, struct columns b)
{
    if (a.pitch != b.pitch)
        return (struct columns){0};
    size_t start = a.start < b.start ? a.start : b.start;
    size_t end = a.start + a.width > b.start + b.width ? a.start + a.width : b.start + b.width;
    return (struct columns){a.pitch, start, end - start};
}

bool columns_exclude(struct columns columns, const struct region *region)
{
    struct columns other = region_columns(region, columns.pitch);
    if (!other.pitch)
        return false;
    size_t shift = (other.start + other.pitch - columns.start) % other.pitch;
    return shift >= columns.width && shift + other.width <= other.pitch;
}

uintptr_t region_meets(const struct region *a, const struct region *b)
{
    if (a->rows * a->slices > b->rows * b->slices)
        return region_meets(b, a);
    if (a->address >= region_end(b) || b->address >= region_end(a) ||
        columns_exclude(region_columns(a, a->row_pitch), b))
        return 0;
    for (size_t i = 0; i < a->rows * a->slices && !limit_is_full(LIMIT_ROWS, i); i++) {
        uintptr_t row = region_row(a, i), first = region_meets_range(b, row, row + a->width);
        if (first)
            return first;
    }
    return 0;
}

bool region_equals(const struct region *a, const struct region *b)
{
    return a->address == b->address && a->width == b->width && a->rows == b->rows &&
           a->row_pitch == b->row_pitch && a->slices == b->slices &&
           a->slice_pitch == b->slice_pitch;
}
