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

/* Samples lie evenly from a region's first byte to its last, each within one row. */
struct samples {
    const struct region *region;
    size_t count, size;
    size_t stride, last; /* in the region's own bytes: between two, and up to the last */
};

static struct samples samples_of(const struct region *region, bool in_place)
{
    size_t count = sample_count(in_place), size = SAMPLED_BYTES / count;
    if (size > region->width)
        size = region->width;
    size_t last = region_bytes(region) - size;
    return (struct samples){region, count, size, last / (count - 1), last};
}

static inline uintptr_t sample_at(const struct samples *samples, size_t index)
{
    const struct region *region = samples->region;
    size_t offset = index + 1 < samples->count ? index * samples->stride : samples->last;
    if (region_is_linear(region))
        return region->address + offset;
    size_t column = offset % region->width, last_column = region->width - samples->size;
    return region_row(region, offset / region->width) +
           (column < last_column ? column : last_column);
}

/* Other threads wait for the engine lock meanwhile, so one system call is tried for them all. */
static bool gather(const struct host_reader *reader, const struct samples *samples)
{
    uintptr_t sources[MOST_GATHERED];
    for (size_t i = 0; i < samples->count; i++)
        sources[i] = sample_at(samples, i);
    return reader->gather && reader->gather(copy, sources, samples->count, samples->size);
}

static bool hash_samples(const struct host_reader *reader, const struct region *region,
                         bool in_place, uint64_t *hash)
{
    const struct samples samples = samples_of(region, in_place);
    bool gathered = !in_place && gather(reader, &samples);
    for (size_t i = 0; i < samples.count; i++) {
        if (in_place && i + SAMPLES_AHEAD < samples.count)
            prefetch_lines((const void *)sample_at(&samples, i + SAMPLES_AHEAD), 2);
        const unsigned char *bytes =
            gathered ? copy + i * samples.size
                     : view(reader, sample_at(&samples, i), samples.size, in_place);
        if (!bytes)
            return false;
        *hash = map_key(*hash, XXH3_64bits(bytes, samples.size));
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
