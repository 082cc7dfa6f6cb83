/* A hash map from 64-bit keys to non-null pointers. Start from {0}. The caller locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key;
    void *value; /* NULL in an empty slot */
};

struct map {
    struct map_slot *slots;
    size_t capacity, count;
};

/* Joins two words into one key. */
static inline uint64_t map_key(uint64_t first, uint64_t second)
{
    uint64_t mixed = first * 0x9e3779b97f4a7c15U;
    return ((mixed ^ (mixed >> 29)) + second) * 0xbf58476d1ce4e5b9U;
}

void *map_get(const struct map *map, uint64_t key);

/* Adds or replaces. Returns false, with nothing changed, if memory runs out. */
bool map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Walks the values, from *cursor = 0 until NULL. The map must not change meanwhile. */
void *map_next(const struct map *map, size_t *cursor);

/* Frees the slots, not the values, and leaves the map empty. */
void map_free(struct map *map);
