#include "src/support/shared_map.h"

#include <stdlib.h>

/* Returns whether the key is new. */
static bool place(struct shared_table *table, uint64_t key, void *value)
{
    size_t at = shared_map_home(table, key);
    while (table->slots[at].value && table->slots[at].key != key)
        at = (at + 1) & table->mask;
    bool fresh = !table->slots[at].value;
    if (fresh)
        table->slots[at].key = key;
    atomic_store_explicit(&table->slots[at].value, value, memory_order_release);
    return fresh;
}

static bool grow(struct shared_map *map)
{
    struct shared_table *old = map->table;
    size_t capacity = old ? 2 * (old->mask + 1) : 64;
    struct shared_table *table = calloc(1, sizeof *table + capacity * sizeof table->slots[0]);
    if (!table)
        return false;
    table->outgrown = old;
    table->mask = capacity - 1;
    for (size_t at = 0; old && at <= old->mask; at++)
        if (old->slots[at].value)
            place(table, old->slots[at].key, old->slots[at].value);
    map->table = table;
    return true;
}

bool shared_map_put(struct shared_map *map, uint64_t key, void *value)
{
    const struct shared_table *table = map->table;
    if ((!table || 3 * map->count > 2 * table->mask) && !grow(map))
        return false;
    map->count += place(map->table, key, value);
    return true;
}

void shared_map_free(struct shared_map *map)
{
    for (struct shared_table *table = map->table, *next; table; table = next) {
        next = table->outgrown;
        free(table);
    }
    map->table = NULL;
    map->count = 0;
}
