/* Allocations that are freed together. Start from {0}. */
#pragma once

#include <stddef.h>

struct bag {
    void **items;
    size_t count, capacity;
};

/* Takes over an allocation from malloc and returns it. Passes NULL on, and returns NULL if memory
 * runs out. */
void *bag_keep(struct bag *bag, void *allocation);

void bag_free(struct bag *bag);
