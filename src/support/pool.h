/* Allocations that are freed together. Start from {0}. */
#pragma once

#include <stddef.h>

struct pool {
    void **blocks;
    size_t count, capacity;
};

/* Takes over a block from malloc and returns it. Passes NULL on, and returns NULL if memory runs
 * out. */
void *pool_keep(struct pool *pool, void *block);

void pool_free(struct pool *pool);
