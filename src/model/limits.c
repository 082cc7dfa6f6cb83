#include "src/model/limits.h"

#include "src/support/array.h"
#include "src/support/lasting.h"

#include <stdlib.h>

HOT_DATA size_t limits[LIMIT_COUNT] = {
#define LIMIT(constant, value, stops, counted, lost) value,
#include "src/model/limits.def"
#undef LIMIT
};

HOT_DATA unsigned limits_reached;

static void *checked(void *memory)
{
    if (!memory)
        limit_reach(LIMIT_MEMORY);
    return memory;
}

void *model_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *model_realloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

void *model_lasting(size_t size)
{
    return checked(lasting_allocate(size));
}

bool model_grow_full(void *array, size_t count, size_t *capacity, size_t size)
{
    return checked(array_reserve(array, count + 1, capacity, size) ? array : NULL);
}

bool model_put(struct map *map, uint64_t key, void *value)
{
    return checked(map_put(map, key, value) ? value : NULL);
}
