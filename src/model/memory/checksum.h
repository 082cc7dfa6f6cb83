/* A hash of host memory: of all of a small region, and of spread samples of a large one. */
#pragma once

#include "src/model/memory/region.h"

/* How to get at host memory; see struct backend. */
struct host_reader {
    bool (*read)(void *destination, uintptr_t source, size_t size);
    const void *(*pinned)(uintptr_t address);
    bool (*gather)(void *destination, const uintptr_t *sources, size_t count, size_t size);
};

enum { MOST_GATHERED = 64 };

/* `in_place`: CUDA owns the memory, so it is mapped. Any other is read with system calls. */
bool checksum_is_sampled(const struct region *region, bool in_place);

/* Returns false if some of the memory is not mapped. The caller holds the engine lock. */
bool checksum_take(const struct host_reader *reader, const struct region *region, bool in_place,
                   uint64_t *hash);
