/* What the engine's files share. Each half of a call, before and after it is forwarded, is a turn:
 * lock, apply it to the model and run the checks, unlock, deliver the findings. */
#pragma once

#include "src/checks/device_fault.h"
#include "src/engine/catching_up.h"
#include "src/engine/deferral.h"
#include "src/engine/engine.h"
#include "src/engine/lock.h"

struct engine {
    const struct options *options;
    const struct backend *backend;
    struct model *model;
    bool checks_memory;             /* race, host-buffer or use-after-free is on */
    bool keeps_journal;             /* for timelines */
    struct precursor precursors[3]; /* the first findings, which a device fault points back to */
    size_t precursor_count;

    /* These are read without the lock, and seldom written. */
    _Atomic bool stopped;         /* by a device fault, or at a limit */
    _Atomic bool kernels_signal;  /* a kernel was given writable pinned memory; or recording */
    _Atomic bool defers_launches; /* see deferral.h */
    _Atomic uint64_t destroyed_streams; /* changes whenever a stream's handle may have died */
};

extern struct engine engine;

/* Whether launches may be recorded. Each operation's footprint is then kept in the history. */
static inline bool engine_records(void)
{
    return engine.options->exact || engine.options->thorough;
}

/* Whether only some are, and the rest are judged by what those teach. */
static inline bool engine_learns(void)
{
    return engine.options->thorough && !engine.options->exact && engine.backend->take_recording;
}

/* Whether the host memory of unfinished work is guarded. */
static inline bool engine_guards(void)
{
    return UNLIKELY(engine.backend->guards);
}

/* A download of up to this size may be a flag that the host polls. */
enum { FLAG_BYTES = 8 };

/* What a copy or memset has completed when it returns. */
enum completion {
    COMPLETES_NOTHING,
    COMPLETES_EARLIER_WORK, /* but is itself unfinished */
    COMPLETES_ITSELF,
};

/* What a call carries, in op->scratch, from its turn before the driver to its turn after. */
struct __attribute__((may_alias)) carried {
    /* The work that the call waits for, or puts in an event. It is noted before the call, since
     * other threads may enqueue more meanwhile, which the call need not cover. */
    struct point covered;
    struct point maybe_covered; /* kernels that the call only waits to have started */
    union {
        struct allocation *freeing; /* referenced, and linked by `freed_with` */
        uint64_t serial;        /* of the handle that is being destroyed, or of the first turn */
        uint64_t doubts_raised; /* order.doubts_raised when a wait for a context began */
    };
    enum completion completion : 8;
    bool captured;     /* it goes into a graph, and does not run now */
    bool described;    /* op->launch is filled in */
    bool may_signal;   /* its end may show with no CUDA call: see turn_expect_signal */
    bool refreed;      /* `freeing` had been freed already */
    bool was_deferred; /* its turn is taken later, by any thread */
};

struct turn {
    struct operation *op;
    struct carried *carried;
    struct model *model;
    struct outbox outbox;
};

/* One for each op_type. All three run under the lock, and any may be NULL. One that has to ask the
 * driver lets go of the lock meanwhile, so it asks before it takes pointers into the model. */
struct handler {
    void (*before)(struct turn *turn);
    void (*succeeded)(struct turn *turn);
    void (*failed)(struct turn *turn);
    bool needs_stack;
    bool only_reads_events; /* until it succeeds, so that a poll leaves the backlog alone */
    bool can_be_captured;   /* then it does nothing but make a node */
};

void turn_begin_slowly(struct turn *turn);

/* For turn_begin and the backlog: the lock is held. */
static inline void turn_start(struct turn *turn, struct operation *op, uint64_t serial)
{
    _Static_assert(sizeof(struct carried) <= sizeof op->scratch, "it must fit");
    turn->op = op;
    turn->carried = op ? (struct carried *)op->scratch : NULL;
    turn->model = engine.model;
    outbox_start(&turn->outbox, op);
    turn->outbox.serial = serial;
    if (UNLIKELY(turn->model->guards.count))
        turn_begin_slowly(turn);
}

/* `op` is NULL outside a CUDA call. */
static inline void turn_begin(struct turn *turn, struct operation *op)
{
    engine_lock();
    if (backlog_added(&engine.model->backlog))
        catch_up(turn);
    turn_start(turn, op, next_serial());
}

/* The same for a turn that has nothing to do with memory or with what streams hold. */
static inline void turn_begin_beside_backlog(struct turn *turn, struct operation *op)
{
    engine_lock();
    turn_start(turn, op, next_serial());
}

void turn_end_slowly(struct turn *turn);

static inline void turn_end(struct turn *turn)
{
    if (UNLIKELY(turn->outbox.count || limits_reached || turn->model->history.episodes.count))
        turn_end_slowly(turn);
    else
        engine_unlock();
}

/* Reports all that was waiting for work to finish, in a turn of its own. `op` may be NULL. */
void turn_report_held_back(struct operation *op);

/* The operation's stream. NULL if it has none, or a dead one. */
struct stream *turn_stream(struct turn *turn);

/* The entry of a live event, else NULL. */
struct handle_entry *turn_event(struct turn *turn, handle event);

/* Takes the call's backtrace now, letting go of the lock meanwhile. */
void turn_take_stack(struct turn *turn);

/* order_learn, and the checks that wait for work to finish. It may let go of the lock. */
void turn_learn(struct turn *turn, struct point point);

/* order_maybe_learn, after a last look at the upload sources that this would put in doubt. */
void turn_maybe_learn(struct turn *turn, struct point point);

/* An operation signals if the host can tell with no CUDA call that it has run: it writes a flag in
 * host memory, say. The stream's work up to it is then in DOUBT_FLAG. Call the first before the
 * operation is forwarded, and the second once it is enqueued. */
void turn_expect_signal(struct turn *turn, struct stream *stream);
void turn_signal(struct turn *turn, struct stream *stream);

/* The last serial that certainly precedes the operation. Work that signals can end before its call
 * returns, and another thread can act on the signal. So calls that took their turns between this
 * call's two may follow the work, although the model has them first. */
static inline uint64_t turn_submitted_at(const struct turn *turn)
{
    return turn->carried->may_signal ? turn->carried->serial : turn->outbox.serial;
}

static inline bool turn_is_ignored(const struct turn *turn)
{
    return turn->op->flags & OP_IGNORED;
}

static inline const struct kernel *turn_kernel(const struct turn *turn)
{
    return turn->op->type == OP_KERNEL && turn->carried->described ? turn->op->launch.kernel : NULL;
}

static inline struct actor turn_actor(const struct turn *turn, const struct stream *stream)
{
    return (struct actor){.site = turn->op->site,
                          .kernel = turn_kernel(turn),
                          .stream = stream ? stream->label : (struct stream_label){0}};
}
