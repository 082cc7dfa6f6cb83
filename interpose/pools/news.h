/* The one way by which the hooks on pools, and streamsan.h, tell the engine of blocks. */
#pragma once

#include "src/model/operation.h"

struct block_news {
    enum op_type type; /* OP_ALLOC once the pool has given the block; OP_FREE before it takes it */
    const char *api;
    enum pool pool;
    const void *pointer;
    size_t size;
    handle stream;  /* 0 if the pool does not say */
    unsigned flags; /* OP_ABOVE_POOL, or 0 */
};

/* For a stream-ordered pool. Enters the checker by itself, and returns as engine_block does. */
bool pool_tell(const struct block_news *news);

/* The same for a caching pool, whose news is on no stream. */
void pool_tell_cached(enum op_type type, const char *api, enum pool pool, const void *pointer,
                      size_t size);
