/* Arrays that grow. The owner keeps the pointer, the count and the capacity; all start at zero. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Makes `*capacity` at least `needed`, at least doubling it when it must grow. `array` points to
 * the array's pointer. New room is zeroed. Returns false, with nothing changed, if memory runs out.
 */
bool array_reserve(void *array, size_t needed, size_t *capacity, size_t item_size);

/* The same for an array and its capacity named as they are: ARRAY_RESERVE(items, count + 1, room).
 */
#define ARRAY_RESERVE(items, needed, capacity)                                                     \
    array_reserve(&(items), needed, &(capacity), sizeof *(items))
