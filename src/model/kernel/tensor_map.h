/* A tensor map (CUtensorMap) describes an array to the tensor copies (TMA) of Hopper and later
 * GPUs. Kernels get theirs as arguments, so the host can read what a launch will copy. */
#pragma once

#include "src/model/memory/region.h"

enum { TENSOR_MAP_BYTES = 64 }; /* the part that is used; CUtensorMap has 128 */

struct tensor {
    struct region region;
    bool has_holes; /* it has more strides than a region does, so that is only its span */
};

/* False if the bytes are no tensor map, or one of a sort that is not understood. */
bool tensor_map_read(const unsigned char bytes[TENSOR_MAP_BYTES], struct tensor *tensor);
