#include "src/model/clock.h"

#include "src/model/limits.h"

#include <stdlib.h>
#include <string.h>

stamp point_on_lane(struct point point, uint32_t lane)
{
    stamp found = stamp_lane(point.own) == lane ? point.own : 0;
    size_t low = 0, high = point_size(point) - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        stamp candidate = point.past->stamps[middle];
        if (stamp_lane(candidate) == lane)
            return candidate > found ? candidate : found;
        if (stamp_lane(candidate) < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return found;
}

/* An ascending run of stamps that a merge has yet to take. */
struct cursor {
    const stamp *next, *end;
};

static struct cursor cursor_over(const struct clock *clock)
{
    return clock ? (struct cursor){clock->stamps, clock->stamps + clock->count}
                 : (struct cursor){0};
}

/* Takes the least stamp of the three runs; false if all are spent. */
static bool take_least(struct cursor runs[3], stamp *least)
{
    struct cursor *from = NULL;
    for (int i = 0; i < 3; i++)
        if (runs[i].next != runs[i].end && (!from || *runs[i].next < *from->next))
            from = &runs[i];
    if (from)
        *least = *from->next++;
    return from;
}

static void store(struct point *point, const stamp *stamps, uint32_t count)
{
    struct clock *clock = point->past;
    size_t bytes = count * sizeof *stamps;
    if (clock ? clock->count == count && !memcmp(clock->stamps, stamps, bytes) : !count)
        return;
    if (!clock || clock->references > 1 || clock->capacity < count) {
        uint32_t capacity = count + count / 4 + 2;
        clock = model_realloc(NULL, 1, sizeof *clock + capacity * sizeof *stamps);
        if (!clock)
            return;
        *clock = (struct clock){.references = 1, .capacity = capacity};
        point_release(&(struct point){.past = point->past});
        point->past = clock;
    }
    clock->count = count;
    memcpy(clock->stamps, stamps, bytes);
}

void point_join(const struct knowledge *known, struct point *point, struct point other)
{
    static stamp merged[LANE_CAPACITY]; /* under the engine lock */
    struct cursor runs[3] = {
        cursor_over(point->past), cursor_over(other.past), {&other.own, &other.own + 1}};
    uint32_t count = 0;
    for (stamp next; take_least(runs, &next);) {
        if (stamp_is_done(known, next) ||
            (stamp_lane(next) == stamp_lane(point->own) && next <= point->own))
            continue;
        if (count && stamp_lane(merged[count - 1]) == stamp_lane(next))
            count--;
        merged[count++] = next;
    }
    store(point, merged, count);
}

void point_release(struct point *point)
{
    if (point->past && !--point->past->references)
        free(point->past);
    *point = (struct point){0};
}
