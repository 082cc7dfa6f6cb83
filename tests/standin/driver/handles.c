/* Handles and other plain memory. */
#include <stdio.h>

#include "tests/standin/driver/driver.h"

static struct map live[KINDS];
static void *released[KINDS]; /* a list through each handle's first word */

static void require_memory(bool enough)
{
    if (enough)
        return;
    (void)fputs("CUDA stand-in: out of memory\n", stderr);
    abort();
}

void *zeroed(size_t bytes)
{
    void *block = calloc(1, bytes ? bytes : 1);
    require_memory(block != NULL);
    return block;
}

void *duplicate(const void *bytes, size_t count)
{
    void *block = zeroed(count + 1);
    return count ? memcpy(block, bytes, count) : block;
}

void must_put(struct map *map, uint64_t key, void *value)
{
    require_memory(map_put(map, key, value));
}

uint64_t next_id(void)
{
    static uint64_t last;
    return ++last;
}

void *handle_new(enum handle_kind kind, size_t bytes)
{
    void *handle = released[kind];
    if (handle) {
        memcpy(&released[kind], handle, sizeof(void *));
        memset(handle, 0, bytes);
    } else {
        handle = zeroed(bytes);
    }
    must_put(&live[kind], as_address(handle), handle);
    return handle;
}

bool handle_live(enum handle_kind kind, const void *handle)
{
    return map_get(&live[kind], as_address(handle)) != NULL;
}

void handle_release(enum handle_kind kind, void *handle)
{
    map_remove(&live[kind], as_address(handle));
    memcpy(handle, &released[kind], sizeof(void *));
    released[kind] = handle;
}

void **handle_list(enum handle_kind kind)
{
    void **list = zeroed((live[kind].count + 1) * sizeof *list);
    size_t cursor = 0;
    for (size_t i = 0; i < live[kind].count; i++)
        list[i] = map_next(&live[kind], &cursor);
    return list;
}
