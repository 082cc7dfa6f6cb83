/* Input and reference for decompression: the GPU must give back what the CPU compressed. */
#include "kernels/host/input.h"
#include "kernels/host/snappy.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNKS = 12, EMPTY_CHUNK = 1, TRUNCATED_CHUNK = 2, LONG_CHUNK = 3 };

/* Stretches of noise and repeats of earlier bytes, some of which overlap themselves. */
static void fill_compressible(struct run *run, uint8_t *bytes, uint32_t size)
{
    for (uint32_t at = 0; at < size;) {
        const uint32_t reach = random_below(run, 2) && at > 16 ? 16 : at;
        const uint32_t distance = at && random_below(run, 3) ? 1 + random_below(run, reach) : 0;
        uint32_t left = 1 + random_below(run, random_below(run, 4) ? 16 : 400);
        for (; left && at < size; left--, at++)
            bytes[at] = distance ? bytes[at - distance] : (uint8_t)random_next(run);
    }
}

/* Only a match from over 64 KiB back needs the format's widest offset. */
static uint32_t fill_far_match(struct run *run, uint8_t *bytes)
{
    const uint32_t size = 100, distance = UINT16_MAX + size;
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = bytes[distance + i] = (uint8_t)random_next(run);
    return distance + size;
}

static uint8_t *make_chunk(struct run *run, uint32_t index, struct chunk *chunk)
{
    uint8_t *original = allocate(run->rows + 2 * UINT16_MAX, 1);
    uint32_t size = 0;
    if (index == LONG_CHUNK) {
        size = fill_far_match(run, original);
    } else if (index != EMPTY_CHUNK) {
        size = 1 + random_below(run, run->rows);
        fill_compressible(run, original, size);
    }
    chunk->plain = allocate(size, 1);
    chunk->plain_size = size;
    chunk->packed = allocate(snappy_bound(size), 1);
    chunk->packed_size = snappy_encode(original, size, chunk->packed) - (index == TRUNCATED_CHUNK);
    return original;
}

bool check_decompress(struct run *run)
{
    struct chunk chunks[CHUNKS] = {0};
    uint8_t *originals[CHUNKS];
    for (uint32_t i = 0; i < CHUNKS; i++)
        originals[i] = make_chunk(run, i, &chunks[i]);

    gpu_decompress(run, chunks, CHUNKS);

    bool matches = true;
    for (uint32_t i = 0; i < CHUNKS; i++) {
        const struct chunk *chunk = &chunks[i];
        if (i == TRUNCATED_CHUNK)
            matches &= chunk->corrupt;
        else
            matches &= !chunk->corrupt && !memcmp(chunk->plain, originals[i], chunk->plain_size);
        free(originals[i]);
        free(chunk->plain);
        free(chunk->packed);
    }
    return matches;
}
