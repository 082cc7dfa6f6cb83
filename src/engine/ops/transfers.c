/* Copies and memsets. */
#include "src/checks/judge.h"
#include "src/engine/discovery.h"
#include "src/engine/guards/guarding.h"
#include "src/engine/ops/handlers.h"
#include "src/engine/watching.h"

static struct transfer normalized(const struct transfer *transfer)
{
    return (struct transfer){region_normalize(&transfer->destination),
                             region_normalize(&transfer->source), transfer->source_order};
}

/* An array, and the missing source of a memset, count as device memory. */
static enum memory_kind kind_of(struct turn *turn, const struct region *side)
{
    return side->width ? memory_holder(&turn->model->memory, side->address)->kind : MEMORY_DEVICE;
}

static bool is_host(enum memory_kind kind)
{
    return kind == MEMORY_PAGEABLE || kind == MEMORY_PINNED;
}

/* CUDA's "API synchronization behavior", by the kinds of memory on the two sides. A download to
 * pageable memory waits in practice even when it is asynchronous, and libraries rely on that. */
static enum completion completion_of(enum memory_kind to, enum memory_kind from, bool blocking)
{
    if (to == MEMORY_PAGEABLE || (is_host(to) && is_host(from)))
        return COMPLETES_ITSELF;
    if (!blocking)
        return COMPLETES_NOTHING;
    if (to == MEMORY_PINNED || from == MEMORY_PINNED)
        return COMPLETES_ITSELF;
    return from == MEMORY_PAGEABLE ? COMPLETES_EARLIER_WORK : COMPLETES_NOTHING;
}

/* CUDA does not say whether these wait, and in some versions they do. */
static bool may_wait(const struct operation *op, const struct transfer *transfer,
                     enum memory_kind to, enum memory_kind from)
{
    bool managed = to == MEMORY_MANAGED || from == MEMORY_MANAGED;
    bool empty = !transfer->destination.width && !transfer->source.width;
    if (transfer->source_order != SOURCE_CLASSIC)
        return completion_of(to, from, false) == COMPLETES_ITSELF;
    if (op->flags & OP_BLOCKING)
        return managed || empty;
    return managed && from == MEMORY_PAGEABLE;
}

static struct memory_info describe_side(const struct region *side)
{
    return side->width ? engine.backend->describe_memory(side->address) : (struct memory_info){0};
}

/* A blocking copy between two devices is a peer copy, whichever function makes it. */
static void note_peers(struct turn *turn, const struct transfer *transfer)
{
    struct memory *memory = &turn->model->memory;
    struct operation *op = turn->op;
    if (op->flags & OP_PEER)
        return;
    op->flags |= OP_PEER;
    op->peer_contexts[0] = memory_holder(memory, transfer->destination.address)->context;
    op->peer_contexts[1] = memory_holder(memory, transfer->source.address)->context;
}

/* For a blocking call that, by the kinds of its memory, may return before it is complete. */
static void ask_driver(struct turn *turn, const struct transfer *transfer)
{
    engine_unlock();
    struct memory_info to = describe_side(&transfer->destination);
    struct memory_info from = describe_side(&transfer->source);
    bool waits = to.synchronous || from.synchronous || engine.backend->context_is_synchronous();
    engine_lock();
    if (waits)
        turn->carried->completion = COMPLETES_ITSELF;
    if (to.kind == MEMORY_DEVICE && from.kind == MEMORY_DEVICE && to.device != from.device)
        note_peers(turn, transfer);
}

bool transfer_prepare(struct turn *turn, const struct transfer *transfer)
{
    const struct region *destination = &transfer->destination;
    enum memory_kind to = kind_of(turn, destination);
    if (to == MEMORY_DEVICE)
        return false;
    watching_act(turn->model, &turn->outbox, destination, WATCH_COMPARE | WATCH_DROP);
    if (region_bytes(destination) > FLAG_BYTES)
        return false;
    return !engine_guards() || turn->op->type == OP_SIGNAL ||
           turn->carried->completion == COMPLETES_ITSELF ||
           !guarding_expect_flag(turn, memory_holder(&turn->model->memory, destination->address),
                                 destination, false);
}

/* Before the call, since the driver may crash on freed host memory. */
static void check_freed(struct turn *turn, const struct region *side, struct use use)
{
    const struct allocation *holder = memory_find(&turn->model->memory, side->address);
    if (!holder || LIKELY(!holder->is_freed) || !holder->unmapped || turn_is_ignored(turn))
        return;
    struct party party = {
        .actor = turn_actor(turn, turn_stream(turn)), .serial = turn->outbox.serial, .use = use};
    judge_late_use(&turn->outbox, &party, holder, side->address, LATE_USE);
}

static void before_transfer(struct turn *turn, const struct transfer *transfer)
{
    struct carried *carried = turn->carried;
    discover_region(turn, &transfer->destination);
    discover_region(turn, &transfer->source);
    enum memory_kind to = kind_of(turn, &transfer->destination);
    enum memory_kind from = kind_of(turn, &transfer->source);
    bool blocking = turn->op->flags & OP_BLOCKING;
    if (transfer->source_order == SOURCE_CLASSIC)
        carried->completion = completion_of(to, from, blocking);
    if (blocking && carried->completion != COMPLETES_ITSELF)
        ask_driver(turn, transfer);
    check_freed(turn, &transfer->destination, use_observed(ACCESS_WRITE));
    check_freed(turn, &transfer->source, use_observed(ACCESS_READ));
    bool small_download = transfer_prepare(turn, transfer);
    if (carried->completion != COMPLETES_ITSELF)
        carried->may_signal |= small_download || may_wait(turn->op, transfer, to, from);
}

static void before_transfers(struct turn *turn)
{
    const struct operation *op = turn->op;
    for (size_t i = 0; i < op->transfer_count; i++) {
        struct transfer transfer = normalized(&op->transfers[i]);
        before_transfer(turn, &transfer);
    }
    struct stream *stream = turn_stream(turn);
    if (stream && turn->carried->completion)
        turn->carried->covered = order_next_point(&turn->model->order, stream);
    if (stream && turn->carried->may_signal)
        turn_expect_signal(turn, stream);
}

void transfer_touch(struct submission *submission, const struct transfer *transfer)
{
    /* Outside a batch, a pageable source is staged before the call returns. A graph's is not, but
     * is compared only with what was captured. */
    bool staged = transfer->source_order == SOURCE_CLASSIC &&
                  kind_of(submission->turn, &transfer->source) == MEMORY_PAGEABLE;
    if (transfer->source.width && !staged && transfer->source_order != SOURCE_DURING_CALL) {
        submission_touch_region(submission, &transfer->source, use_observed(ACCESS_READ));
        submission_watch(submission, &transfer->source);
    }
    submission_touch_region(submission, &transfer->destination, use_observed(ACCESS_WRITE));
}

/* Memory from a pool or from cuMemCreate need not lie on the device of the context that was current
 * when it was allocated. If the two sides show one context, any may be the other side's. */
static bool is_peer(const struct operation *op, const struct context *context)
{
    const handle *peers = op->peer_contexts;
    return context->id == op->context || context->id == peers[0] || context->id == peers[1] ||
           peers[0] == peers[1];
}

/* A blocking peer copy is serialized with all work of the current context and of both sides',
 * before and after it. */
static void join_peers(struct turn *turn, struct stream *stream, bool after)
{
    struct order *order = &turn->model->order;
    order_context(order, turn->op->peer_contexts[0]); /* either may have had no work so far */
    order_context(order, turn->op->peer_contexts[1]);
    size_t cursor = 0;
    for (struct context *context; (context = map_next(&order->contexts, &cursor));) {
        if (!is_peer(turn->op, context))
            continue;
        if (after) {
            order_context_wait(order, context, stream->point);
        } else {
            struct point all = order_context_point(order, context);
            order_wait(order, stream, all);
            point_release(&all);
        }
    }
}

static void touch_all(struct turn *turn, struct stream *stream, struct point point)
{
    const struct operation *op = turn->op;
    enum completion completion = turn->carried->completion;
    bool batch = op->transfer_count > 1;
    struct submission submission;
    submission_begin(&submission, turn, stream, point, batch ? op->transfer_count : 1, batch);
    submission.finished = completion == COMPLETES_ITSELF;
    submission.freed_checked = true;
    submission.party.staged = completion == COMPLETES_EARLIER_WORK;
    for (uint32_t i = 0; engine.checks_memory && i < op->transfer_count; i++) {
        struct transfer transfer = normalized(&op->transfers[i]);
        submission_select(&submission, i);
        transfer_touch(&submission, &transfer);
    }
    if (batch)
        submission_compare_members(&submission, NULL);
    submission_log(&submission);
    submission_end(&submission, NULL);
}

static void transferred(struct turn *turn)
{
    struct order *order = &turn->model->order;
    if (turn->carried->completion)
        turn_learn(turn, turn->carried->covered);
    struct stream *stream = turn_stream(turn);
    if (!stream)
        return;
    bool serializes = (turn->op->flags & OP_PEER) && (turn->op->flags & OP_BLOCKING);
    if (serializes)
        join_peers(turn, stream, false);
    if (turn->carried->completion == COMPLETES_ITSELF) {
        struct point point = order_next_point(order, stream);
        touch_all(turn, stream, point);
        point_release(&point);
    } else {
        order_enqueue(order, stream);
        touch_all(turn, stream, stream->point);
    }
    if (turn->carried->may_signal)
        turn_signal(turn, stream);
    if (serializes)
        join_peers(turn, stream, true);
}

const struct handler transfer_handler = {before_transfers, transferred, .needs_stack = true,
                                         .can_be_captured = true};
