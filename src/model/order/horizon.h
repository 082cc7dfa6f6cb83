/* How far the work on one lane is ordered before a later point: surely, or for all that is known.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/order/order.h"

/* A snapshot, taken when the later work is submitted. It can be kept until a recording arrives. */
struct horizon {
    stamp ordered;    /* the lane's work up to here is done, or precedes the point */
    stamp flagged;    /* up to here, the host may have seen it complete by polling memory */
    stamp host_work;  /* work before this may reach the point through two host functions */
    doubt_set doubts; /* that hold for all the lane's work */
};

struct horizon order_horizon(const struct order *order, uint32_t lane, struct point later);

/* Why the lane's work at `earlier`, which is beyond `ordered`, may precede the point even so. */
static inline doubt_set horizon_doubts(const struct horizon *horizon, stamp earlier)
{
    return horizon->doubts | (earlier <= horizon->flagged ? DOUBT_FLAG : 0U) |
           (earlier < horizon->host_work ? DOUBT_HOST_WORK : 0U);
}

static inline doubt_set order_doubts(const struct order *order, stamp earlier, struct point later)
{
    struct horizon horizon = order_horizon(order, stamp_lane(earlier), later);
    return horizon_doubts(&horizon, earlier);
}
