#include "src/model/order/horizon.h"

struct horizon order_horizon(const struct order *order, uint32_t lane, struct point later)
{
    stamp precedes = point_on_lane(later, lane), done = order->known.done[lane];
    bool behind_host_work = order_host_work_before(order, later, NULL, 0);
    return (struct horizon){
        .ordered = precedes > done ? precedes : done,
        .flagged = order->known.maybe_done[lane],
        .host_work = behind_host_work ? order->lanes[lane].host_work.last : 0,
        .doubts = (order->context_doubts & (DOUBT_UNKNOWN_CALL | DOUBT_LIMIT)) |
                  (order_behind_unseen_wait(order, later) ? DOUBT_UNSEEN_WAIT : 0U),
    };
}
