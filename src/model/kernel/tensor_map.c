/* NVIDIA does not document the layout. This is what cuTensorMapEncodeTiled and
 * cuTensorMapEncodeIm2col write, and cuBLAS and cuDNN too. A test compares it with the driver's. */
#include "src/model/kernel/tensor_map.h"

#include "src/support/common.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DIMENSIONS = 5, STRIDE_UNIT = 16 };

struct tensor_map {
    uint64_t address;
    uint32_t format; /* bits 4-6: dimensions less one; 7-10: element type; 11-12: interleaving */
    uint32_t strides[MOST_DIMENSIONS - 1]; /* of the outer dimensions, in STRIDE_UNITs */
    uint32_t high_strides;                 /* four more bits for each */
    uint32_t last_indexes[MOST_DIMENSIONS];
};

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
    static const unsigned char element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
    struct tensor_map map;
    memcpy(&map, bytes, sizeof map);
    unsigned outer = map.format >> 4 & 7, type = map.format >> 7 & 0xf;
    if (!map.address || map.address % STRIDE_UNIT || outer >= MOST_DIMENSIONS ||
        type >= COUNT_OF(element_bytes) || map.format >> 11 & 3)
        return false;
    struct dimension dimensions[MOST_DIMENSIONS - 1];
    for (unsigned i = 0; i < outer; i++) {
        size_t units = (size_t)(map.high_strides >> 4 * i & 0xf) << 32 | map.strides[i];
        dimensions[i] = (struct dimension){(size_t)map.last_indexes[i + 1] + 1, units * STRIDE_UNIT};
    }
    qsort(dimensions, outer, sizeof *dimensions, by_pitch);
    size_t width = ((size_t)map.last_indexes[0] + 1) * element_bytes[type];
    *tensor = (struct tensor){region_linear(map.address, width), false};
    for (unsigned i = 0; i < outer; i++)
        if (!repeat(tensor, dimensions[i]))
            return false;
    return true;
}
