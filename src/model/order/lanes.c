/* The half of order.h that hands out lanes, and follows what is known of the work on them. */
#include "src/model/order/order.h"

#include "src/model/limits.h"
#include "src/model/order/unconfirmed.h"
#include "src/support/common.h"

#include <stdlib.h>

static bool is_pending(const struct order *order, stamp value)
{
    return !stamp_is_done(&order->known, value);
}

static void free_stream(struct order *order, struct stream *stream)
{
    if (stream->lane) {
        unconfirmed_leave_lane(order, stream->lane);
        list_remove(&order->idle, &stream->lane->link);
        list_append(&order->spare, &stream->lane->link);
    }
    point_release(&stream->point);
    point_release(&stream->launched);
    free(stream);
}

/* An upper bound on the last unfinished operation of `range` at or before `value`; 0 if there is
 * none. */
static stamp last_pending(const struct order *order, struct stamp_range range, stamp value)
{
    stamp last = value < range.last ? value : range.last;
    return value >= range.first && is_pending(order, last) ? last : 0;
}

void order_maybe_learn_all(struct order *order)
{
    FOR_EACH_BUSY_LANE(lane, order)
    order->known.maybe_done[stamp_lane(lane->last)] = lane->last;
}

static void learn_stamp(struct order *order, stamp value)
{
    if (!is_pending(order, value))
        return;
    struct lane *lane = &order->lanes[stamp_lane(value)];
    if (last_pending(order, lane->unseen_waits, value))
        order_maybe_learn_all(order); /* any work may have released that wait */
    order->known.done[stamp_lane(value)] = value;
    if (value != lane->last)
        return;
    list_remove(&order->busy, &lane->link);
    list_append(&order->idle, &lane->link);
    if (lane->stream->ended) {
        list_remove(&order->ended, &lane->ended_link);
        free_stream(order, lane->stream);
    }
}

void order_learn(struct order *order, struct point point)
{
    point = point_retain(point); /* it may be that of an ended stream */
    for (size_t i = 0; i < point_size(point); i++)
        learn_stamp(order, point_stamp(point, i));
    point_release(&point);
}

void order_maybe_learn(struct order *order, struct point point)
{
    if (order_behind_unseen_wait(order, point))
        order_maybe_learn_all(order);
    for (size_t i = 0; i < point_size(point); i++) {
        stamp value = point_stamp(point, i);
        stamp *maybe_done = &order->known.maybe_done[stamp_lane(value)];
        if (*maybe_done < value)
            *maybe_done = value;
    }
}

/* At a limit: takes the lane's work, and all that it waits for, for done. That only hides
 * conflicts, unless the work could itself order other work or write host memory. */
static void forget_lane(struct order *order, struct lane *oldest, enum limit limit)
{
    struct point point = oldest->stream->point;
    for (size_t i = 0; i < point_size(point); i++) {
        stamp value = point_stamp(point, i);
        if (!is_pending(order, value))
            continue;
        const struct lane *lane = &order->lanes[stamp_lane(value)];
        if (is_pending(order, lane->last_access))
            limit_reach(limit);
        if (is_pending(order, lane->last_host_write) || is_pending(order, lane->host_work.last) ||
            is_pending(order, lane->unseen_waits.last)) {
            limit_reach(limit);
            unconfirmed_doubt_context(order, oldest->stream->context, DOUBT_LIMIT);
        }
    }
    order_learn(order, point);
}

/* A stream that follows all the work of a destroyed one carries on in its lane, so that forking to
 * a temporary stream again and again keeps clocks small. Whatever would have waited for the old
 * stream must wait for the new one. */
static NEVER_INLINE bool inherit_lane(struct order *order, struct stream *stream)
{
    for (size_t i = 0; i < point_size(stream->point); i++) {
        stamp value = point_stamp(stream->point, i);
        struct lane *lane = &order->lanes[stamp_lane(value)];
        struct stream *old = lane->stream;
        if (!is_pending(order, value) || value != lane->last || !old->ended ||
            old->context != stream->context ||
            (old->label.blocking && !stream->label.blocking && old->joined_by_legacy != value))
            continue;
        list_remove(&order->ended, &lane->ended_link);
        unconfirmed_leave_lane(order, lane);
        old->lane = NULL;
        free_stream(order, old);
        lane->stream = stream;
        stream->lane = lane;
        return true;
    }
    return false;
}

static NEVER_INLINE void assign_lane(struct order *order, struct stream *stream)
{
    if (!order->spare.count && order->lane_count < limits[LIMIT_LANES]) {
        struct lane *fresh = &order->lanes[++order->lane_count];
        fresh->last = order->known.done[order->lane_count] = (stamp)order->lane_count << TICK_BITS;
        list_append(&order->spare, &fresh->link);
    }
    if (!order->spare.count && !order->idle.count)
        forget_lane(order, order_busy_after(order, NULL), LIMIT_LANES);
    if (order->spare.count) {
        stream->lane = CONTAINER(list_pop(&order->spare), struct lane, link);
    } else {
        stream->lane = CONTAINER(order->idle.first, struct lane, link);
        unconfirmed_leave_lane(order, stream->lane);
        stream->lane->stream->lane = NULL;
        list_remove(&order->idle, &stream->lane->link);
    }
    stream->lane->stream = stream;
    list_append(&order->idle, &stream->lane->link);
}

void order_tick(struct order *order, struct stream *stream)
{
    if (UNLIKELY(!stream->lane) && !inherit_lane(order, stream))
        assign_lane(order, stream);
    struct lane *lane = stream->lane;
    if (UNLIKELY(!is_pending(order, lane->last))) {
        list_remove(&order->idle, &lane->link);
        list_append(&order->busy, &lane->link);
    }
    stream->point.own = ++lane->last;
}

void order_end_stream(struct order *order, struct stream *stream)
{
    if (!is_pending(order, stream->point.own)) {
        free_stream(order, stream);
        return;
    }
    stream->ended = true;
    list_append(&order->ended, &stream->lane->ended_link);
    if (order->ended.count > limits[LIMIT_ENDED_LANES])
        forget_lane(order, CONTAINER(order->ended.first, struct lane, ended_link),
                    LIMIT_ENDED_LANES);
}

static void extend(const struct order *order, struct stamp_range *range, stamp value)
{
    if (!is_pending(order, range->last))
        range->first = value;
    range->last = value;
}

void order_mark_unseen_wait(struct order *order, struct stream *stream)
{
    extend(order, &stream->lane->unseen_waits, stream->point.own);
    order->any_unseen_wait = true;
}

void order_mark_host_work(struct order *order, struct stream *stream)
{
    extend(order, &stream->lane->host_work, stream->point.own);
    order->any_host_work = true;
}

bool order_behind_unseen_wait(const struct order *order, struct point point)
{
    for (size_t i = 0; order->any_unseen_wait && i < point_size(point); i++) {
        stamp value = point_stamp(point, i);
        if (last_pending(order, order->lanes[stamp_lane(value)].unseen_waits, value))
            return true;
    }
    return false;
}

size_t order_host_work_before(const struct order *order, struct point point, stamp *stamps,
                              size_t capacity)
{
    size_t count = 0;
    for (size_t i = 0; order->any_host_work && i < point_size(point); i++) {
        stamp value = point_stamp(point, i);
        stamp last = last_pending(order, order->lanes[stamp_lane(value)].host_work, value);
        if (last && count++ < capacity)
            stamps[count - 1] = last;
    }
    return count;
}

bool order_follows_all(const struct order *order, struct point point)
{
    FOR_EACH_BUSY_LANE(lane, order)
    if (!point_follows(&order->known, point, lane->last))
        return false;
    return true;
}
