#include "src/model/graph/user_objects.h"

#include "src/model/limits.h"

#include <stdlib.h>

struct holding {
    handle object;
    struct holding *next;
};

static void add_holding(struct user_objects *objects, handle graph, handle object)
{
    struct holding *holding = model_calloc(1, sizeof *holding);
    if (!holding)
        return;
    *holding = (struct holding){object, map_get(&objects->holdings, graph)};
    if (!model_put(&objects->holdings, graph, holding))
        free(holding);
}

void user_objects_retain(struct user_objects *objects, handle graph, handle object)
{
    if (!map_get(&objects->launches, object)) {
        struct point *launches = model_calloc(1, sizeof *launches);
        if (launches && !model_put(&objects->launches, object, launches))
            free(launches);
    }
    add_holding(objects, graph, object);
}

void user_objects_share(struct user_objects *objects, handle graph, handle source)
{
    for (const struct holding *each = map_get(&objects->holdings, source); each; each = each->next)
        add_holding(objects, graph, each->object);
}

void user_objects_release_all(struct user_objects *objects, handle graph)
{
    for (struct holding *each = map_remove(&objects->holdings, graph), *next; each; each = next) {
        next = each->next;
        free(each);
    }
}

void user_objects_launch(struct user_objects *objects, const struct knowledge *known, handle graph,
                         struct point end)
{
    for (const struct holding *each = map_get(&objects->holdings, graph); each; each = each->next) {
        struct point *launches = map_get(&objects->launches, each->object);
        if (launches)
            point_join(known, launches, end);
    }
}

struct point user_objects_destroy(struct user_objects *objects, handle object)
{
    struct point *launches = map_remove(&objects->launches, object);
    struct point end = launches ? *launches : (struct point){0};
    free(launches);
    return end;
}
