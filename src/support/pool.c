#include "src/support/pool.h"

#include <stdlib.h>

void *pool_keep(struct pool *pool, void *block)
{
    if (block && pool->count == pool->capacity) {
        size_t capacity = pool->capacity ? 2 * pool->capacity : 64;
        void **blocks = realloc(pool->blocks, capacity * sizeof *blocks);
        if (!blocks) {
            free(block);
            return NULL;
        }
        pool->blocks = blocks;
        pool->capacity = capacity;
    }
    if (block)
        pool->blocks[pool->count++] = block;
    return block;
}

void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        free(pool->blocks[i]);
    free(pool->blocks);
    *pool = (struct pool){0};
}
