/* The size of every table, and which of them have filled up. The caller holds the engine lock. */
#pragma once

#include "src/support/common.h"
#include "src/support/map.h"

#include <stdbool.h>
#include <stddef.h>

enum { MOST_LANES = 4096 };

enum limit {
#define LIMIT(constant, value, stops, counted, lost) LIMIT_##constant,
#include "src/model/limits.def"
#undef LIMIT
    LIMIT_COUNT
};

/* Tests lower these. */
extern size_t limits[LIMIT_COUNT];

/* Bit 1 << limit for each one reached since the engine last looked. */
extern unsigned limits_reached;

static inline void limit_reach(enum limit limit)
{
    limits_reached |= 1U << limit;
}

/* Whether a table of `count` entries can take no more. If so, the limit counts as reached. */
static inline bool limit_is_full(enum limit limit, size_t count)
{
    if (LIKELY(count < limits[limit]))
        return false;
    limit_reach(limit);
    return true;
}

/* calloc and realloc that reach LIMIT_MEMORY when they fail. That stops the ordering checks and
 * discards the current call's findings, so callers need only leave the model safe to walk. */
void *model_calloc(size_t count, size_t size);
void *model_realloc(void *old, size_t count, size_t size);

/* lasting_allocate, with the same care. */
void *model_lasting(size_t size);

/* For model_grow: the array has no room left. */
bool model_grow_full(void *array, size_t count, size_t *capacity, size_t size);

/* Makes room for one more item in a growing array, whose pointer `array` points to. */
static inline bool model_grow(void *array, size_t count, size_t *capacity, size_t size)
{
    return LIKELY(count < *capacity) || model_grow_full(array, count, capacity, size);
}

/* map_put, with the same care. */
bool model_put(struct map *map, uint64_t key, void *value);
