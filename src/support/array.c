#include "src/support/array.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 4 };

bool array_reserve(void *array, size_t needed, size_t *capacity, size_t item_size)
{
    if (needed <= *capacity)
        return true;
    size_t larger = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    if (larger < needed)
        larger = needed;
    /* Copied, because the caller's pointer may have any type. */
    char *items;
    memcpy((void *)&items, array, sizeof items);
    items = reallocarray(items, larger, item_size);
    if (!items)
        return false;
    memset(items + *capacity * item_size, 0, (larger - *capacity) * item_size);
    memcpy(array, (void *)&items, sizeof items);
    *capacity = larger;
    return true;
}
