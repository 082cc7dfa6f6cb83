/* A greedy encoder of raw Snappy blocks. */
#pragma once

#include <stdint.h>

static inline uint32_t snappy_bound(uint32_t size)
{
    return 32 + 2 * size;
}

/* `packed` has room for snappy_bound(size) bytes. Returns how many were written. */
uint32_t snappy_encode(const uint8_t *plain, uint32_t size, uint8_t *packed);
