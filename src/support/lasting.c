#include "src/support/lasting.h"

#include "src/support/common.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 256 * 1024 };

/* Chunks stay linked, so that a leak checker finds what they point to. */
struct chunk {
    struct chunk *older;
    uintptr_t end;
    _Atomic uintptr_t unused;
};

static struct chunk *_Atomic newest;

/* NULL if it has no room. */
static void *cut(struct chunk *chunk, size_t size)
{
    uintptr_t mask = (size % CACHE_LINE ? WORD : CACHE_LINE) - 1U;
    for (uintptr_t unused = chunk->unused, start;
         (start = (unused + mask) & ~mask) + size <= chunk->end;)
        if (atomic_compare_exchange_weak(&chunk->unused, &unused, start + size))
            return (void *)start;
    return NULL;
}

void *lasting_allocate(size_t size)
{
    for (;;) {
        struct chunk *last = newest;
        void *memory = last ? cut(last, size) : NULL;
        if (memory)
            return memory;
        struct chunk *chunk = calloc(1, CHUNK_BYTES + size);
        if (!chunk)
            return NULL;
        *chunk =
            (struct chunk){last, (uintptr_t)chunk + CHUNK_BYTES + size, (uintptr_t)(chunk + 1)};
        if (!atomic_compare_exchange_strong(&newest, &last, chunk))
            free(chunk);
    }
}
