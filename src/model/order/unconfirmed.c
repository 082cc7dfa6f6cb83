#include "src/model/order/unconfirmed.h"

#include "src/support/common.h"

static void widen(struct address_range *range, struct address_range more)
{
    if (!range->end || (more.end && more.start < range->start))
        range->start = more.start;
    if (more.end > range->end)
        range->end = more.end;
}

static void add(struct order *order, struct unconfirmed *work, doubt_set doubts,
                struct address_range writes)
{
    work->doubts |= doubts;
    work->raised = ++order->doubts_raised;
    widen(&work->host_writes, writes);
}

static struct lane *lane_at(const struct link *link)
{
    return CONTAINER(link, struct lane, unconfirmed_link);
}

static void clear_lane(struct order *order, struct lane *lane)
{
    lane->unconfirmed = (struct unconfirmed){0};
    list_remove(&order->unconfirmed_lanes, &lane->unconfirmed_link);
}

void unconfirmed_note_host_write(struct order *order, struct stream *stream,
                                 struct address_range bytes)
{
    struct lane *lane = stream->lane;
    if (stamp_is_done(&order->known, lane->last_host_write))
        lane->host_writes = (struct address_range){0};
    widen(&lane->host_writes, bytes);
    lane->last_host_write = stream->point.own;
}

void unconfirmed_doubt_writes(struct order *order, struct lane *lane, stamp confirmed_by)
{
    if (stamp_is_done(&order->known, lane->last_host_write))
        return;
    if (!lane->unconfirmed.doubts)
        list_append(&order->unconfirmed_lanes, &lane->unconfirmed_link);
    add(order, &lane->unconfirmed, DOUBT_DOWNLOAD, lane->host_writes);
    if (confirmed_by > lane->confirmed_by)
        lane->confirmed_by = confirmed_by;
}

void unconfirmed_doubt_context(struct order *order, struct context *context, enum doubt doubt)
{
    add(order, &context->unconfirmed, doubt, (struct address_range){0});
    order->context_doubts |= doubt;
}

void unconfirmed_leave_lane(struct order *order, struct lane *lane)
{
    if (LIKELY(!lane->unconfirmed.doubts))
        return;
    add(order, &lane->stream->context->unconfirmed, DOUBT_DOWNLOAD, lane->unconfirmed.host_writes);
    order->context_doubts |= DOUBT_DOWNLOAD;
    clear_lane(order, lane);
}

void unconfirmed_confirm_lane(struct order *order, stamp own)
{
    struct lane *lane = &order->lanes[stamp_lane(own)];
    if (UNLIKELY(lane->unconfirmed.doubts) && own >= lane->confirmed_by)
        clear_lane(order, lane);
}

void unconfirmed_confirm_context(struct order *order, const struct context *context,
                                 uint64_t raised)
{
    for (struct lane *lane = lane_at(order->unconfirmed_lanes.first), *next; lane; lane = next) {
        next = lane_at(lane->unconfirmed_link.next);
        if (lane->unconfirmed.raised <= raised && context_covers(context, lane->stream->context))
            clear_lane(order, lane);
    }
    if (LIKELY(!order->context_doubts))
        return;
    order->context_doubts = 0;
    size_t cursor = 0;
    for (struct context *each; (each = map_next(&order->contexts, &cursor));) {
        if (each->unconfirmed.raised <= raised && context_covers(context, each))
            each->unconfirmed = (struct unconfirmed){0};
        order->context_doubts |= each->unconfirmed.doubts;
    }
}

static doubt_set doubt_of_writes(const struct unconfirmed *work, struct address_range bytes)
{
    bool meets = work->host_writes.start < bytes.end && bytes.start < work->host_writes.end;
    return meets ? DOUBT_DOWNLOAD : 0;
}

doubt_set unconfirmed_writes_to(const struct order *order, struct address_range bytes)
{
    doubt_set doubts = order->context_doubts & DOUBT_UNKNOWN_CALL;
    for (const struct lane *lane = lane_at(order->unconfirmed_lanes.first); lane;
         lane = lane_at(lane->unconfirmed_link.next))
        doubts |= doubt_of_writes(&lane->unconfirmed, bytes);
    size_t cursor = 0;
    for (const struct context *each;
         (order->context_doubts & DOUBT_DOWNLOAD) && (each = map_next(&order->contexts, &cursor));)
        doubts |= doubt_of_writes(&each->unconfirmed, bytes);
    return doubts;
}
