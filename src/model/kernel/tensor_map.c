#include "src/model/kernel/tensor_map.h"

#include "src/model/kernel/tensor_map_layout.h"

#include <stdlib.h>
#include <string.h>

struct dimension {
    size_t count, pitch;
};

static int by_pitch(const void *left, const void *right)
{
    const struct dimension *one = left, *other = right;
    return (one->pitch > other->pitch) - (one->pitch < other->pitch);
}

/* Repeats all of the tensor so far. Pitches must come in rising order. */
static bool repeat(struct tensor *tensor, struct dimension dimension)
{
    struct region *region = &tensor->region;
    size_t span = region_end(region) - region->address, whole;
    if (dimension.count == 1 || !dimension.pitch)
        return true;
    if (__builtin_mul_overflow(dimension.count - 1, dimension.pitch, &whole) || whole >> 48)
        return false;
    if (dimension.pitch < span || region->slices > 1) {
        tensor->has_holes |= !region_is_linear(region);
        *region = region_linear(region->address, whole + span);
        return true;
    }
    region->slices = dimension.count;
    region->slice_pitch = dimension.pitch;
    *region = region_normalize(region);
    return region->width;
}

bool tensor_map_read(const unsigned char bytes[TENSOR_MAP_BYTES], struct tensor *tensor)
{
    _Static_assert(sizeof(struct tensor_map) == TENSOR_MAP_BYTES, "the layout is whole");
    struct tensor_map map;
    memcpy(&map, bytes, sizeof map);
    if (!map.address || map.address % TENSOR_STRIDE_UNIT || !tensor_map_is_plain(&map))
        return false;
    unsigned outer = tensor_map_dimensions(&map) - 1;
    struct dimension dimensions[TENSOR_DIMENSIONS - 1];
    for (unsigned i = 0; i < outer; i++)
        dimensions[i] =
            (struct dimension){(size_t)map.last_indexes[i + 1] + 1, tensor_map_pitch(&map, i + 1)};
    qsort(dimensions, outer, sizeof *dimensions, by_pitch);
    size_t width = ((size_t)map.last_indexes[0] + 1) * tensor_map_element_size(&map);
    *tensor = (struct tensor){region_linear(map.address, width), false};
    for (unsigned i = 0; i < outer; i++)
        if (!repeat(tensor, dimensions[i]))
            return false;
    return true;
}
