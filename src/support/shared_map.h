/* A hash map that any thread reads without a lock, while one at a time adds to it. Nothing is
 * removed. Start from {0}. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct shared_slot {
    uint64_t key;
    void *_Atomic value; /* NULL in an empty slot */
};

struct shared_table {
    struct shared_table *outgrown; /* kept, as a reader may still be in it */
    size_t mask;
    struct shared_slot slots[];
};

struct shared_map {
    struct shared_table *_Atomic table;
    size_t count;
};

/* Keys must be well mixed in their upper half, as map_key's are. */
static inline size_t shared_map_home(const struct shared_table *table, uint64_t key)
{
    return (size_t)(key >> 32) & table->mask;
}

static inline void *shared_map_get(const struct shared_map *map, uint64_t key)
{
    const struct shared_table *table = atomic_load_explicit(&map->table, memory_order_acquire);
    if (!table)
        return NULL;
    for (size_t at = shared_map_home(table, key);; at = (at + 1) & table->mask) {
        void *value = atomic_load_explicit(&table->slots[at].value, memory_order_acquire);
        if (!value || table->slots[at].key == key)
            return value;
    }
}

/* Adds or replaces. Returns false, with nothing changed, if memory runs out. */
bool shared_map_put(struct shared_map *map, uint64_t key, void *value);

/* Only when no other thread can be reading, as in a forked child. */
void shared_map_free(struct shared_map *map);
