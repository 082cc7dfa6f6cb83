#include "interpose/intrusive/exact/module/node_names.h"

#include "src/support/map.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map executables; /* to a map from grid ids to handles */

/* NULL if memory runs out. */
static struct map *names_in(handle executable)
{
    struct map *names = map_get(&executables, executable);
    if (names)
        return names;
    names = calloc(1, sizeof *names);
    if (names && map_put(&executables, executable, names))
        return names;
    free(names);
    return NULL;
}

handle node_name(handle executable, uint64_t grid_id, handle node)
{
    pthread_mutex_lock(&lock);
    struct map *names = names_in(executable);
    handle known = names ? (handle)map_get(names, grid_id) : 0;
    if (names && !known)
        map_put(names, grid_id, (void *)node);
    pthread_mutex_unlock(&lock);
    return known ? known : node;
}

void node_names_forget(handle executable)
{
    pthread_mutex_lock(&lock);
    struct map *names = map_remove(&executables, executable);
    pthread_mutex_unlock(&lock);
    if (names)
        map_free(names);
    free(names);
}
