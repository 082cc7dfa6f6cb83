/* The half of order.h that knows CUDA's streams and contexts, and what waits for what. */
#include "src/model/order/order.h"

#include "src/model/limits.h"
#include "src/model/order/unconfirmed.h"
#include "src/support/common.h"

#include <stdlib.h>

bool context_covers(const struct context *context, const struct context *member)
{
    return member == context || member->parent == context;
}

/* Any operation on the legacy stream waits for the context's blocking streams. */
static NEVER_INLINE void join_blocking_streams(struct order *order, const struct context *context,
                                               struct point *point, bool for_good)
{
    FOR_EACH_BUSY_LANE(lane, order)
    {
        struct stream *other = lane->stream;
        if (other->joined_by_legacy == lane->last || !other->label.blocking ||
            other == context->legacy || context_root(other->context) != context)
            continue;
        point_join(&order->known, point, other->point);
        if (for_good)
            other->joined_by_legacy = lane->last;
    }
}

/* The legacy stream, if it has work that this blocking stream has yet to wait for. */
static const struct stream *unjoined_legacy(const struct stream *stream)
{
    const struct stream *legacy = context_root(stream->context)->legacy;
    bool waits = stream->label.blocking && legacy && legacy != stream;
    return waits && legacy->point.own != stream->joined_legacy ? legacy : NULL;
}

struct point order_next_point(struct order *order, const struct stream *stream)
{
    struct point point = point_retain(stream->point);
    const struct context *context = stream->context;
    const struct stream *legacy = unjoined_legacy(stream);
    if (legacy)
        point_join(&order->known, &point, legacy->point);
    if (stream == context->legacy && context->blocking_work)
        join_blocking_streams(order, context, &point, false);
    if (stream->joined_barriers != context->barrier_count)
        point_join(&order->known, &point, context->barrier);
    return point;
}

/* The stream has just come to follow others only through the legacy stream's rule. That rule goes
 * by the order in which calls reach the driver, which the engine cannot see among threads. */
static void note_implicit_wait(struct order *order, const struct stream *stream)
{
    for (size_t i = 0; order->several_threads && i + 1 < point_size(stream->point); i++) {
        struct lane *lane = &order->lanes[stamp_lane(point_stamp(stream->point, i))];
        unconfirmed_doubt_writes(order, lane, lane->last_host_write);
    }
}

void order_enqueue(struct order *order, struct stream *stream)
{
    struct context *context = stream->context;
    const struct stream *legacy = unjoined_legacy(stream);
    if (UNLIKELY(legacy)) {
        point_join(&order->known, &stream->point, legacy->point);
        stream->joined_legacy = legacy->point.own;
        note_implicit_wait(order, stream);
    }
    if (stream != context->legacy) {
        order_note_work(stream);
    } else if (UNLIKELY(context->blocking_work)) {
        join_blocking_streams(order, context, &stream->point, true);
        context->blocking_work = false;
        note_implicit_wait(order, stream);
    }
    if (UNLIKELY(stream->joined_barriers != context->barrier_count)) {
        point_join(&order->known, &stream->point, context->barrier);
        stream->joined_barriers = context->barrier_count;
    }
    order_tick(order, stream);
}

void order_wait(struct order *order, struct stream *stream, struct point point)
{
    point_join(&order->known, &stream->point, point);
    order_enqueue(order, stream);
}

void order_wait_for_start(struct order *order, struct stream *stream, struct point point)
{
    order_wait(order, stream, point_before(point));
    point_join(&order->known, &stream->launched, point);
}

void order_context_wait(struct order *order, struct context *context, struct point point)
{
    size_t cursor = 0;
    for (struct context *each; (each = map_next(&order->contexts, &cursor));) {
        if (!context_covers(context, each))
            continue;
        point_join(&order->known, &each->barrier, point);
        each->barrier_count++;
    }
}

struct point order_context_point(struct order *order, const struct context *context)
{
    struct point point = point_retain(context->barrier);
    FOR_EACH_BUSY_LANE(lane, order)
    {
        const struct stream *stream = lane->stream;
        bool borrowed = stream->context == context->parent && stream->label.blocking;
        if ((borrowed || context_covers(context, stream->context)) &&
            !point_follows(&order->known, point, lane->last))
            point_join(&order->known, &point, stream->point);
    }
    return point;
}

static NEVER_INLINE struct context *add_context(struct order *order, handle id)
{
    struct context *context = model_calloc(1, sizeof *context);
    if (!context || !model_put(&order->contexts, id, context)) {
        free(context);
        return NULL;
    }
    context->id = id;
    return context;
}

struct context *order_context(struct order *order, handle id)
{
    if (LIKELY(order->last_context && order->last_context->id == id))
        return order->last_context;
    struct context *context = map_get(&order->contexts, id);
    return order->last_context = context ? context : add_context(order, id);
}

void order_end_context(struct order *order, struct context *context)
{
    size_t cursor = 0;
    for (struct stream *stream; (stream = map_next(&context->per_thread, &cursor));)
        order_end_stream(order, stream);
    if (context->legacy)
        order_end_stream(order, context->legacy);
    unconfirmed_confirm_context(order, context, UINT64_MAX);
    cursor = 0;
    for (struct context *green; (green = map_next(&order->contexts, &cursor));)
        if (green->parent == context)
            green->parent = NULL;
    map_free(&context->per_thread);
    point_release(&context->barrier);
    map_remove(&order->contexts, context->id);
    order->last_context = NULL;
    free(context);
}

static struct stream *new_stream(struct context *context, uint32_t number, bool blocking)
{
    struct stream *stream = model_calloc(1, sizeof *stream);
    if (stream) {
        stream->context = context;
        stream->label = (struct stream_label){number & ((1U << 29) - 1), blocking, false};
    }
    return stream;
}

struct stream *order_new_stream(struct order *order, struct context *context, bool blocking)
{
    return new_stream(context, STREAM_PER_THREAD + ++order->stream_count, blocking);
}

struct stream *order_default_stream(struct order *order, handle context_id, handle which,
                                    int thread)
{
    struct context *context = order_context(order, context_id);
    if (!context)
        return NULL;
    context = context_root(context);
    if (which == STREAM_LEGACY) {
        if (UNLIKELY(!context->legacy))
            context->legacy = new_stream(context, STREAM_LEGACY, true);
        return context->legacy;
    }
    struct stream *stream = map_get(&context->per_thread, (uint64_t)thread);
    if (stream)
        return stream;
    stream = new_stream(context, STREAM_PER_THREAD, true);
    if (!stream || !model_put(&context->per_thread, (uint64_t)thread, stream)) {
        free(stream);
        return NULL;
    }
    return stream;
}

void order_end_thread(struct order *order, int thread)
{
    size_t cursor = 0;
    for (struct context *context; (context = map_next(&order->contexts, &cursor));) {
        struct stream *stream = map_remove(&context->per_thread, (uint64_t)thread);
        if (stream)
            order_end_stream(order, stream);
    }
}
