#include "src/model/memory/watches.h"

#include "src/model/limits.h"

static void set_count(struct watches *watches, size_t count)
{
    atomic_store_explicit(&watches->count, count, memory_order_relaxed);
}

struct watch *watches_add(struct watches *watches, struct memory *memory,
                          struct allocation *allocation, const struct region *region, stamp own)
{
    if (limit_is_full(LIMIT_WATCHES, watches_count(watches))) {
        struct lane_watches *oldest =
            CONTAINER(watches->used_lanes.first, struct lane_watches, link);
        watches_drop(watches, memory, watch_at(oldest->list.first));
    }
    struct watch *watch = watch_at(spares_take(&watches->spare));
    if (!watch && !(watch = model_calloc(1, sizeof *watch)))
        return NULL;
    *watch = (struct watch){.region = *region, .stamp = own};
    if (!region_index_add(&watches->index, &watch->extent, region,
                          watch_key(own, ++watches->serial))) {
        spares_put(&watches->spare, &watch->link);
        return NULL;
    }
    watch->allocation = memory_retain(allocation);
    struct lane_watches *lane = &watches->lanes[stamp_lane(own)];
    if (!lane->list.count)
        list_append(&watches->used_lanes, &lane->link);
    list_append(&lane->list, &watch->link);
    if (!lane->first_untaken)
        lane->first_untaken = watch;
    set_count(watches, watches_count(watches) + 1);
    return watch;
}

void watches_drop(struct watches *watches, struct memory *memory, struct watch *watch)
{
    struct lane_watches *lane = &watches->lanes[stamp_lane(watch->stamp)];
    if (lane->first_untaken == watch)
        lane->first_untaken = watch_at(watch->link.next);
    list_remove(&lane->list, &watch->link);
    if (!lane->list.count)
        list_remove(&watches->used_lanes, &lane->link);
    region_index_remove(&watches->index, &watch->extent);
    memory_release(memory, watch->allocation);
    spares_put(&watches->spare, &watch->link);
    set_count(watches, watches_count(watches) - 1);
}
