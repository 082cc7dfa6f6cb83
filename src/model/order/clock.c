#include "src/model/order/clock.h"

#include "src/model/limits.h"

#include <stdlib.h>
#include <string.h>

/* The place of the lane's stamp, or where it would go. */
static size_t place_of(const struct clock *clock, uint32_t lane)
{
    size_t low = 0, high = clock->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stamp_lane(clock->stamps[middle]) < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

stamp point_on_lane(struct point point, uint32_t lane)
{
    stamp own = stamp_lane(point.own) == lane ? point.own : 0;
    stamp past = point.past ? point_stamp(point, place_of(point.past, lane)) : 0;
    return stamp_lane(past) == lane && past > own ? past : own;
}

/* Spares a merge. Done stamps are left to the next one, unless the clock starts with one. */
static bool add_in_place(const struct knowledge *known, struct clock *clock, stamp value)
{
    if (!clock || clock->references > 1 || !clock->count || stamp_is_done(known, clock->stamps[0]))
        return false;
    if (stamp_is_done(known, value))
        return true;
    size_t place = place_of(clock, stamp_lane(value));
    stamp *slot = &clock->stamps[place];
    if (place == clock->count || stamp_lane(*slot) != stamp_lane(value)) {
        if (clock->count == clock->capacity)
            return false;
        memmove(slot + 1, slot, (clock->count++ - place) * sizeof *slot);
        *slot = value;
    } else if (*slot < value) {
        *slot = value;
    }
    return true;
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
    if (point_size(other) == 1 && add_in_place(known, point->past, other.own))
        return;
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

void clock_release(struct clock *clock)
{
    if (!--clock->references)
        free(clock);
}
