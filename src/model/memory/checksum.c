#include "src/model/memory/checksum.h"

#include "src/support/common.h"
#include "src/support/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WHOLE_BYTES = 64 * 1024, SAMPLED_BYTES = 32 * 1024, SAMPLES_AHEAD = 8 };

static unsigned char copy[WHOLE_BYTES]; /* of memory that cannot be read in place */

/* A sample costs a cache miss in place, and far more otherwise. */
static size_t sample_count(bool in_place)
{
    return in_place ? 512 : MOST_GATHERED;
}

/* The rows of a compact region come in one read; those of a sparse one take a read each. */
static bool is_compact(const struct region *region)
{
    return region_end(region) - region->address <= WHOLE_BYTES;
}

bool checksum_is_sampled(const struct region *region, bool in_place)
{
    return region_bytes(region) > WHOLE_BYTES ||
           (!in_place && !is_compact(region) && region->rows * region->slices > 1024);
}

static const unsigned char *view(const struct host_reader *reader, uintptr_t address, size_t size,
                                 bool in_place)
{
    if (in_place)
        return reader->pinned(address);
    return reader->read(copy, address, size) ? copy : NULL;
}

static bool hash_rows(const struct host_reader *reader, const struct region *region, bool in_place,
                      uint64_t *hash)
{
    const unsigned char *all =
        is_compact(region)
            ? view(reader, region->address, region_end(region) - region->address, in_place)
            : NULL;
    for (size_t i = 0; i < region->rows * region->slices; i++) {
        uintptr_t row = region_row(region, i);
        const unsigned char *bytes =
            all ? all + (row - region->address) : view(reader, row, region->width, in_place);
        if (!bytes)
            return false;
        *hash = map_key(*hash, XXH3_64bits(bytes, region->width));
    }
    return true;
}

/* Samples lie evenly from the first byte to the last, each within one row. */
static uintptr_t sample_at(const struct region *region, size_t index, size_t count, size_t size)
{
    size_t last = region_bytes(region) - size;
    size_t offset = last / (count - 1) * index + last % (count - 1) * index / (count - 1);
    size_t column = offset % region->width;
    if (column > region->width - size)
        column = region->width - size;
    return region_row(region, offset / region->width) + column;
}

/* Other threads wait for the engine lock meanwhile, so one system call is tried for them all. */
static bool gather_samples(const struct host_reader *reader, const struct region *region,
                           size_t size)
{
    uintptr_t sources[MOST_GATHERED];
    for (size_t i = 0; i < MOST_GATHERED; i++)
        sources[i] = sample_at(region, i, MOST_GATHERED, size);
    return reader->gather && reader->gather(copy, sources, MOST_GATHERED, size);
}

static bool hash_samples(const struct host_reader *reader, const struct region *region,
                         bool in_place, uint64_t *hash)
{
    size_t count = sample_count(in_place), size = SAMPLED_BYTES / count;
    if (size > region->width)
        size = region->width;
    bool gathered = !in_place && gather_samples(reader, region, size);
    for (size_t i = 0; i < count; i++) {
        if (in_place && i + SAMPLES_AHEAD < count)
            prefetch_lines((const void *)sample_at(region, i + SAMPLES_AHEAD, count, size), 2);
        const unsigned char *bytes =
            gathered ? copy + i * size
                     : view(reader, sample_at(region, i, count, size), size, in_place);
        if (!bytes)
            return false;
        *hash = map_key(*hash, XXH3_64bits(bytes, size));
    }
    return true;
}

bool checksum_take(const struct host_reader *reader, const struct region *region, bool in_place,
                   uint64_t *hash)
{
    *hash = 0;
    return checksum_is_sampled(region, in_place) ? hash_samples(reader, region, in_place, hash)
                                                 : hash_rows(reader, region, in_place, hash);
}
