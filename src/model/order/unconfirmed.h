/* Work that the model takes for done, or soon may, with no proof: work forgotten at a limit, the
 * work of an unknown call, and writes to host memory behind an edge that may not be real. Its doubt
 * lasts until a wait that certainly covers the work has returned.
 * The caller holds the engine lock. */
#pragma once

#include "src/model/order/order.h"

/* The stream's last operation writes host memory within `bytes`. */
void unconfirmed_note_host_write(struct order *order, struct stream *stream,
                                 struct address_range bytes);

/* Some other work now seems to follow the lane's unfinished writes to host memory, but may not.
 * A wait for the lane's own work up to `confirmed_by` settles that. */
void unconfirmed_doubt_writes(struct order *order, struct lane *lane, stamp confirmed_by);

/* The context has unfinished work that the model does not hold. */
void unconfirmed_doubt_context(struct order *order, struct context *context, enum doubt doubt);

/* Before the lane leaves its stream, after which only a wait for the context can confirm its work.
 */
void unconfirmed_leave_lane(struct order *order, struct lane *lane);

/* The host has waited for a stream's own work up to `own`, through no edge. */
void unconfirmed_confirm_lane(struct order *order, stamp own);

/* The host has waited for the context, in a call that began when order.doubts_raised was `raised`.
 */
void unconfirmed_confirm_context(struct order *order, const struct context *context,
                                 uint64_t raised);

/* Why the device, and not the CPU, may change these bytes of host memory. */
doubt_set unconfirmed_writes_to(const struct order *order, struct address_range bytes);
