/* Which queued work precedes which, and what of it the host knows to be complete.
 * The caller holds the engine lock. Functions that return a pointer give NULL only when memory
 * runs out. Points that are returned belong to the caller, who releases them. */
#pragma once

#include "src/model/actor.h"
#include "src/model/doubt.h"
#include "src/model/order/clock.h"
#include "src/support/list.h"
#include "src/support/map.h"

/* The addresses from `start` up to `end`. {0} is empty. */
struct address_range {
    uintptr_t start, end;
};

/* Work that the model takes for done, or soon may, with no proof; see unconfirmed.h. */
struct unconfirmed {
    doubt_set doubts; /* that it raises; 0 if there is no such work */
    uint64_t raised;  /* the value of order.doubts_raised when the latest was added */
    struct address_range host_writes; /* DOUBT_DOWNLOAD: covers the host memory that it may write */
};

struct context {
    handle id;
    struct context *parent; /* of a green context, whose default streams count as the parent's */
    struct stream *legacy;  /* NULL until it is used */
    struct map per_thread;  /* its per-thread default streams, by thread id */
    bool blocking_work; /* a blocking stream has work that the legacy stream has not waited for */

    /* cuCtxWaitEvent and blocking peer copies make all the context's later work wait. Each adds to
     * `barrier` and counts, and a stream joins the barrier at its next operation. */
    struct point barrier;
    uint64_t barrier_count;

    struct unconfirmed unconfirmed; /* work that only a wait for the whole context confirms */
};

struct stream {
    struct point point; /* its last operation */
    struct lane *lane;  /* NULL before its first work, and once an idle stream has lost its lane */
    struct context *context;
    struct stream_label label;
    bool ended; /* destroyed, but its work is unfinished */

    /* The legacy stream and each blocking stream wait for each other's earlier work. These say how
     * far that has been applied, so that it costs nothing while only one of them is in use. */
    stamp joined_legacy;      /* the legacy stream's last stamp that this stream has waited for */
    stamp joined_by_legacy;   /* this stream's last stamp that the legacy stream has waited for */
    uint64_t joined_barriers; /* its context's `barrier_count` when it last joined the barrier */

    /* Kernels whose launch events this stream has waited for. Such an event fires when the kernel
     * starts. The stream's next kernel is assumed to call cudaGridDependencySynchronize, which
     * waits for the kernel's end, but a copy cannot. */
    struct point launched;

    /* Its last wait for an event that had never been recorded, which CUDA lets pass at once. */
    stamp empty_wait;
    struct call_site empty_wait_site;
};

/* The first and last operation of some sort that may be unfinished on a lane. */
struct stamp_range {
    stamp first, last;
};

/* A stream's place in the clocks, and what is known of the work on it. */
struct lane {
    stamp last; /* the newest stamp given out */
    struct stream *stream;
    struct link link;                 /* in one of the order's busy, idle and spare lists */
    struct link ended_link;           /* while its stream is destroyed */
    struct stamp_range unseen_waits;  /* waits for a value, a semaphore or another process */
    struct stamp_range host_work;     /* host functions, which may write any host memory */
    stamp last_access;                /* of the newest work that touches memory */
    stamp last_host_write;            /* and of the newest that writes host memory */
    struct address_range host_writes; /* covers the host memory that its unfinished work writes */
    struct unconfirmed unconfirmed;   /* those of these writes that may pass for done too soon */
    stamp confirmed_by;               /* a wait for this very stream, up to here, confirms them */
    struct link unconfirmed_link;     /* while there are any */
};

struct order {
    struct knowledge known;
    struct lane lanes[LANE_CAPACITY];
    uint32_t lane_count, stream_count;
    struct list busy, idle, spare; /* lanes with unfinished work, with none, and with no stream */
    struct list ended;             /* the busy lanes whose streams are destroyed, oldest first */
    struct map contexts;
    struct context *last_context;        /* that was asked for, or NULL */
    bool any_unseen_wait, any_host_work; /* there has been one; most programs need never look */

    /* Two threads may reach the driver in one order and the engine in the other. The legacy stream
     * then seems to order what it does not. */
    bool several_threads;

    /* Kept by unconfirmed.c. */
    struct list unconfirmed_lanes;
    doubt_set context_doubts; /* those of all contexts' unconfirmed work together */
    uint64_t doubts_raised;
};

/* Finds the context, or adds it. */
struct context *order_context(struct order *order, handle id);

/* A green context's parent, or any other context itself. */
static inline struct context *context_root(struct context *context)
{
    return UNLIKELY(context->parent) ? context->parent : context;
}

/* The stream, which is not the legacy one, has new work. This writes only a change, so that other
 * threads can keep the context's cache line. */
static inline void order_note_work(const struct stream *stream)
{
    struct context *root = context_root(stream->context);
    if (stream->label.blocking && !root->blocking_work)
        root->blocking_work = true;
}

/* Whether `member` is `context` or one of its green contexts. */
bool context_covers(const struct context *context, const struct context *member);

/* Ends its default streams and frees it. Its work is done, and its other streams have ended. */
void order_end_context(struct order *order, struct context *context);

struct stream *order_new_stream(struct order *order, struct context *context, bool blocking);

/* `which` is STREAM_LEGACY or STREAM_PER_THREAD. */
struct stream *order_default_stream(struct order *order, handle context, handle which, int thread);

/* Its unfinished work stays. The stream is freed once that is done. */
void order_end_stream(struct order *order, struct stream *stream);
void order_end_thread(struct order *order, int thread);

/* Puts an operation on the stream, behind all that it waits for implicitly. */
void order_enqueue(struct order *order, struct stream *stream);

/* The end of order_enqueue: gives the operation the next stamp on the stream's lane. */
void order_tick(struct order *order, struct stream *stream);

/* As order_enqueue, for an operation that also waits for `point`. */
void order_wait(struct order *order, struct stream *stream, struct point point);

/* The same for a wait that ends once the kernel at `point` has started. */
void order_wait_for_start(struct order *order, struct stream *stream, struct point point);

/* The stream's last operation runs device code, so it waits for the end of the `launched` kernels.
 */
static inline void order_run_code(struct order *order, struct stream *stream)
{
    if (UNLIKELY(stream->launched.past)) {
        point_join(&order->known, &stream->point, stream->launched);
        point_release(&stream->launched);
    }
}

/* All later work of the context and of its green contexts waits for `point`. */
void order_context_wait(struct order *order, struct context *context, struct point point);

/* Marks the stream's last operation as a wait whose other end is unknown, or as host work. */
void order_mark_unseen_wait(struct order *order, struct stream *stream);
void order_mark_host_work(struct order *order, struct stream *stream);

/* All that the stream's next operation would follow. Changes nothing. */
struct point order_next_point(struct order *order, const struct stream *stream);

/* All work of the context and of its green contexts. */
struct point order_context_point(struct order *order, const struct context *context);

/* The host has seen `point` complete, so it and its past precede all that is submitted from now. */
void order_learn(struct order *order, struct point point);

/* The host may learn that `point` is complete by polling memory, which we cannot observe. Later
 * conflicts with it and with its past become warnings. */
void order_maybe_learn(struct order *order, struct point point);

/* The same for all work that has been submitted so far. */
void order_maybe_learn_all(struct order *order);

/* Whether the point lies behind an unfinished wait whose other end is unknown. */
bool order_behind_unseen_wait(const struct order *order, struct point point);

/* For each lane with an unfinished host function in the past of `point`, stores a stamp at or
 * behind the last of those. Returns the number of such lanes, which may exceed `capacity`. */
size_t order_host_work_before(const struct order *order, struct point point, stamp *stamps,
                              size_t capacity);

static inline struct lane *order_busy_after(const struct order *order, const struct lane *lane)
{
    return CONTAINER(lane ? lane->link.next : order->busy.first, struct lane, link);
}

/* Whether work at `point` follows all that is unfinished. */
bool order_follows_all(const struct order *order, struct point point);

#define FOR_EACH_BUSY_LANE(each, order)                                                            \
    for (struct lane *each = order_busy_after(order, NULL); each;                                  \
         each = order_busy_after(order, each))
