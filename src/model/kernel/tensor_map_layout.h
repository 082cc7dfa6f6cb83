/* The fields of a tensor map, for the host and the device. NVIDIA does not document them. This is
 * what cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col write, and cuBLAS and cuDNN too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define TENSOR_FUNCTION static __device__ __forceinline__
#else
#define TENSOR_FUNCTION static inline
#endif

enum { TENSOR_DIMENSIONS = 5, TENSOR_STRIDE_UNIT = 16 };

struct tensor_map {
    uint64_t address;
    uint32_t format; /* bits 4-6: dimensions less one; 7-10: element type; 11-12: interleaving */
    uint32_t strides[TENSOR_DIMENSIONS - 1]; /* of the outer dimensions, in TENSOR_STRIDE_UNITs */
    uint32_t high_strides;                   /* four more bits for each */
    uint32_t last_indexes[TENSOR_DIMENSIONS];
    uint8_t element_steps[3]; /* less one, in three bits for each dimension */
    uint8_t last_in_tile[TENSOR_DIMENSIONS];
};

TENSOR_FUNCTION unsigned tensor_map_dimensions(const struct tensor_map *map)
{
    return (map->format >> 4 & 7) + 1;
}

/* In bytes; 0 for the types that are smaller than one. */
TENSOR_FUNCTION unsigned tensor_map_element_size(const struct tensor_map *map)
{
    return (unsigned)(0x28442884421ULL >> 4 * (map->format >> 7 & 0xf)) & 0xf;
}

/* Whether the functions here describe it. */
TENSOR_FUNCTION bool tensor_map_is_plain(const struct tensor_map *map)
{
    return tensor_map_dimensions(map) <= TENSOR_DIMENSIONS && tensor_map_element_size(map) &&
           !(map->format >> 11 & 3);
}

TENSOR_FUNCTION bool tensor_map_skips_elements(const struct tensor_map *map)
{
    return map->element_steps[0] || map->element_steps[1];
}

/* The bytes from one index of the dimension to the next. */
TENSOR_FUNCTION uint64_t tensor_map_pitch(const struct tensor_map *map, unsigned dimension)
{
    if (!dimension)
        return tensor_map_element_size(map);
    uint64_t high = map->high_strides >> 4 * (dimension - 1) & 0xf;
    return (high << 32 | map->strides[dimension - 1]) * TENSOR_STRIDE_UNIT;
}
