#include "src/support/bag.h"

#include "src/support/array.h"

#include <stdlib.h>

void *bag_keep(struct bag *bag, void *allocation)
{
    if (!allocation || !ARRAY_RESERVE(bag->items, bag->count + 1, bag->capacity)) {
        free(allocation);
        return NULL;
    }
    return bag->items[bag->count++] = allocation;
}

void bag_free(struct bag *bag)
{
    for (size_t i = 0; i < bag->count; i++)
        free(bag->items[i]);
    free(bag->items);
    *bag = (struct bag){0};
}
