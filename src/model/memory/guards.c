#include "src/model/memory/guards.h"

#include "src/model/limits.h"

#include <stdlib.h>

static struct lane_guards *lane_of(struct guards *guards, const struct guard *guard)
{
    return &guards->lanes[guard->is_early ? 0 : stamp_lane(guard->point.own)];
}

struct guard *guards_add(struct guards *guards, const struct guard *like)
{
    struct guard *guard = model_calloc(1, sizeof *guard);
    if (!guard)
        return NULL;
    *guard = *like;
    guard->range.key = watch_key(like->point.own, ++guards->serial);
    guard->point = point_retain(like->point);
    memory_retain(guard->allocation);
    interval_insert(&guards->index, &guard->range);
    struct lane_guards *lane = lane_of(guards, guard);
    if (!lane->list.count)
        list_append(&guards->used_lanes, &lane->link);
    list_append(&lane->list, &guard->link);
    guards->count++;
    return guard;
}

void guards_remove(struct guards *guards, struct guard *guard)
{
    struct lane_guards *lane = lane_of(guards, guard);
    list_remove(&lane->list, &guard->link);
    if (!lane->list.count)
        list_remove(&guards->used_lanes, &lane->link);
    interval_remove(&guards->index, &guard->range);
    guards->count--;
}

void guard_free(struct guard *guard, struct memory *memory)
{
    point_release(&guard->point);
    memory_release(memory, guard->allocation);
    free(guard->sightings);
    free(guard);
}

/* Adds the touch as one more row, if it goes on where the sighting left off. */
static bool extend(struct sighting *old, const struct sighting *next)
{
    struct region *rows = &old->bytes;
    uintptr_t last = region_row(rows, rows->rows - 1), address = next->bytes.address;
    if (old->site.stack != next->site.stack || old->writes != next->writes ||
        old->doubts != next->doubts || rows->width != next->bytes.width)
        return false;
    if (region_meets_range(rows, address, address + 1) && rows->width == 1)
        return true;
    if (rows->rows == 1 && address >= last + rows->width)
        rows->row_pitch = address - last;
    else if (rows->rows == 1 || address != last + rows->row_pitch)
        return false;
    rows->rows++;
    return true;
}

bool guard_add_sighting(struct guard *guard, const struct sighting *sighting)
{
    for (size_t i = guard->sighting_count; i-- > 0;)
        if (extend(&guard->sightings[i], sighting))
            return true;
    if (!guard->sightings)
        guard->sightings = model_calloc(GUARD_SIGHTINGS, sizeof *guard->sightings);
    if (!guard->sightings || guard->sighting_count == GUARD_SIGHTINGS)
        return false;
    guard->sightings[guard->sighting_count++] = *sighting;
    return true;
}
