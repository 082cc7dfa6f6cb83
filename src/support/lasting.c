#include "src/support/lasting.h"

#include "src/support/common.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* Chunks come from malloc and stay linked, so that a leak checker finds what they point to. */
struct chunk {
    _Alignas(CACHE_LINE) struct chunk *older;
    size_t size;
    atomic_size_t used;
};

static struct chunk *_Atomic newest;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *cut(struct chunk *chunk, size_t size)
{
    size_t alignment = size % CACHE_LINE ? sizeof(void *) : CACHE_LINE;
    for (size_t used = chunk->used, start;
         (start = round_up(used, alignment)) + size <= chunk->size;)
        if (atomic_compare_exchange_weak(&chunk->used, &used, start + size))
            return memset((char *)chunk + start, 0, size);
    return NULL;
}

void *lasting_allocate(size_t size)
{
    for (;;) {
        struct chunk *last = newest;
        void *memory = last ? cut(last, size) : NULL;
        if (memory)
            return memory;
        size_t chunk_size = round_up(sizeof *last + size, HUGE_PAGE);
        struct chunk *chunk = aligned_alloc(HUGE_PAGE, chunk_size);
        if (!chunk)
            return NULL;
        madvise(chunk, chunk_size, MADV_HUGEPAGE);
        *chunk = (struct chunk){last, chunk_size, sizeof *chunk};
        if (!atomic_compare_exchange_strong(&newest, &last, chunk))
            free(chunk);
    }
}
