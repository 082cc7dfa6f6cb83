#include "src/model/order/handles.h"

#include "src/model/limits.h"

#include <stdlib.h>

static void release_contents(struct order *order, struct handle_entry *entry)
{
    if (entry->stream)
        order_end_stream(order, entry->stream);
    entry->stream = NULL;
    point_release(&entry->event.point);
}

struct handle_entry *handles_add(struct handles *handles, struct order *order,
                                 enum handle_type type, handle id, handle context, uint64_t serial)
{
    struct handle_entry *entry = handles_find(handles, type, id);
    if (entry) {
        release_contents(order, entry);
        if (entry->buried)
            list_remove(&handles->buried, &entry->link);
    } else {
        size_t live = handles->entries[HANDLE_STREAM].count + handles->entries[HANDLE_EVENT].count -
                      handles->buried.count;
        entry = limit_is_full(LIMIT_HANDLES, live) ? NULL : model_calloc(1, sizeof *entry);
        if (!entry || !model_put(&handles->entries[type], id, entry)) {
            free(entry);
            return NULL;
        }
    }
    *entry = (struct handle_entry){.id = id, .context = context, .type = type, .serial = serial};
    return entry;
}

static void bury(struct handles *handles, struct order *order, struct handle_entry *entry)
{
    release_contents(order, entry);
    entry->dead = entry->buried = true;
    list_append(&handles->buried, &entry->link);
}

static void drop_oldest_tombstone(struct handles *handles)
{
    struct handle_entry *oldest = CONTAINER(handles->buried.first, struct handle_entry, link);
    list_remove(&handles->buried, &oldest->link);
    free(map_remove(&handles->entries[oldest->type], oldest->id));
}

static void drop_old_tombstones(struct handles *handles)
{
    while (handles->buried.count > limits[LIMIT_DEAD_HANDLES]) {
        limit_reach(LIMIT_DEAD_HANDLES);
        drop_oldest_tombstone(handles);
    }
}

void handles_forget_dead(struct handles *handles)
{
    while (handles->buried.count)
        drop_oldest_tombstone(handles);
}

void handles_bury(struct handles *handles, struct order *order, struct handle_entry *entry)
{
    bury(handles, order, entry);
    drop_old_tombstones(handles);
}

void handles_bury_context(struct handles *handles, struct order *order, handle context,
                          uint64_t newest, struct call_site site)
{
    for (int type = 0; type < HANDLE_TYPES; type++) {
        size_t cursor = 0;
        for (struct handle_entry *entry; (entry = map_next(&handles->entries[type], &cursor));) {
            if (entry->context != context || entry->buried)
                continue;
            if (entry->serial > newest) {
                /* It belongs to a new context that has the same handle. Its next use adds it. */
                release_contents(order, entry);
                continue;
            }
            entry->destroyed = site;
            entry->with_context = true;
            bury(handles, order, entry);
        }
    }
    drop_old_tombstones(handles);
}
