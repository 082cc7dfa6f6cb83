#include "src/engine/recording/learning.h"

#include "src/engine/recording/arrivals.h"
#include "src/engine/recording/prediction.h"
#include "src/engine/recording/suspicions.h"
#include "src/output/inbox.h"

enum {
    OPENING_LAUNCHES = 128, /* of a process or a test: a small one is recorded whole */
    FIRST_LAUNCHES = 2,     /* of an origin. Two, so that a sweep holds one whole turn of a loop. */
    SUSPECT_SHAPES = 128,   /* new ones to record, of an origin that has been in a suspicion */
    NEW_SHAPES = 8,         /* of any other that works on slices */
    IDLE_SHAPES = 3,        /* or until this many have taught nothing new */
    STEADY_LAUNCHES = 32,   /* with known shapes, after which a new one is worth recording */
    NEIGHBOURS = 16,        /* launches that are recorded behind such a one */
    NEARBY_TURNS = 64,      /* a new shape matters for this long after unordered work */
    RECENT_TURNS = 1 << 14, /* and launches count towards a sweep for this long */
    SWEEP_RARITY = 48, /* launches between two sweeps, at least, for each that the first recorded */
};

/* A sweep records again all the origins whose arguments may not tell what they touch. They are
 * recorded together, since only two recordings make an error. The wait for the next grows with the
 * square of the last one's size, so that a small program is swept often and a large one cheaply. */
static void sweep_if_due(struct learning *learning)
{
    uint64_t since = learning->busy_launches - learning->swept_at;
    uint64_t cost = learning->sweep_cost + 1;
    if (since < SWEEP_RARITY * cost + 4 * cost * cost || since < learning->swept_at / 4)
        return;
    learning->sweep++;
    learning->swept_at = learning->busy_launches;
    learning->sweep_cost = 0;
}

static void count_launch(struct learning *learning, bool busy)
{
    uint32_t phase = inbox_phase() + 1;
    if (learning->phase != phase) {
        learning->phase = phase;
        learning->opening_left = OPENING_LAUNCHES;
    }
    learning->busy_launches += busy;
    if (busy)
        sweep_if_due(learning);
}

static bool is_swept(const struct origin *origin)
{
    return origin->unexplained || origin->on_slices;
}

/* What is left of a quota of the origin's, which each test and each sweep renews. */
static uint32_t left_of(const struct learning *learning, const struct quota *quota,
                        const struct origin *origin)
{
    bool is_renewed =
        quota->phase != learning->phase || (is_swept(origin) && quota->sweep != learning->sweep);
    return is_renewed ? FIRST_LAUNCHES : quota->left;
}

/* Takes one launch from it, if it has one. */
static bool spend(const struct learning *learning, struct quota *quota, const struct origin *origin)
{
    uint32_t left = left_of(learning, quota, origin);
    *quota = (struct quota){learning->phase, learning->sweep, left - (left > 0)};
    return left;
}

/* A steady loop has changed. The host may be far ahead of the device, and the change over before
 * this launch's recording could raise a suspicion. So its neighbours are recorded with it. */
static void record_neighbours(struct learning *learning)
{
    if (learning->busy_launches < learning->next_surprise)
        return;
    learning->next_surprise =
        learning->busy_launches + SWEEP_RARITY * NEIGHBOURS + learning->busy_launches / 4;
    if (learning->opening_left < NEIGHBOURS)
        learning->opening_left = NEIGHBOURS;
}

/* Counters, seeds and padding make new shapes that teach nothing. Each of those doubles the time
 * for which the origin must be steady. */
static bool is_steady(const struct origin *origin)
{
    return (uint64_t)origin->since_new >> (origin->idle_shapes < 32 ? origin->idle_shapes : 32) >=
           STEADY_LAUNCHES;
}

/* Whether a new shape would be recorded if other streams were busy. */
static bool is_curious(const struct origin *origin)
{
    uint32_t most = origin->suspected                                        ? SUSPECT_SHAPES
                    : origin->on_slices && origin->idle_shapes < IDLE_SHAPES ? NEW_SHAPES
                                                                             : 0;
    return is_steady(origin) || origin->new_shapes < most;
}

static void spend_on_new_shape(struct learning *learning, struct origin *origin)
{
    if (!is_steady(origin))
        origin->new_shapes++;
    else if (origin->on_slices)
        record_neighbours(learning);
}

static void count_shape(struct origin *origin, bool is_known)
{
    origin->since_new = is_known ? origin->since_new + (origin->since_new < UINT32_MAX) : 0;
}

/* A kernel that scatters is by far the slowest to record. So its second launch is left out if that
 * is in order with all other work. The host must have waited for the first, so that the choice does
 * not depend on when its recording came in. */
static bool is_dear_repeat(struct turn *turn, const struct origin *origin)
{
    const struct order *order = &turn->model->order;
    if (origin->launches != FIRST_LAUNCHES || !origin->scatters ||
        !stamp_is_done(&order->known, origin->first_stamp))
        return false;
    const struct stream *stream = turn_stream(turn);
    return stream && order_follows_all(order, stream->point);
}

static bool wants_likeness(struct learning *learning, struct likeness likeness, bool busy)
{
    struct origin *origin = likeness.origin;
    bool wanted = spend(learning, &origin->quota, origin);
    if (!origin->core)
        return wanted || origin->failures < FIRST_LAUNCHES;
    wanted |= likeness.known && spend(learning, &likeness.known->quota, origin);
    learning->sweep_cost += wanted && is_swept(origin);
    bool wants_shape = !likeness.known && busy && is_curious(origin);
    if (wants_shape)
        spend_on_new_shape(learning, origin);
    count_shape(origin, likeness.known);
    return wanted || wants_shape;
}

/* Whether some operation of the `turns` before `serial` was unordered with another. */
static bool was_concurrent(const struct model *model, uint64_t serial, uint64_t turns)
{
    uint64_t concurrent = model->history.last_concurrent;
    return concurrent && serial < concurrent + turns;
}

static void meet_launch(struct turn *turn)
{
    arrivals_poll(turn);
    suspicions_expire(turn->model);
    count_launch(&turn->model->learning,
                 was_concurrent(turn->model, turn->outbox.serial, RECENT_TURNS));
}

/* The launch has its origin. A graph's node keeps its shape from one launch to the next. */
static void find_shape(struct model *model, struct launch *launch)
{
    struct likeness *likeness = &launch->likeness;
    if (!likeness->shape)
        likeness->shape = launch_shape(&model->memory, launch);
    likeness->known = origin_shape(&model->learning.origins, likeness->origin, likeness->shape);
}

bool learning_wants_recording(struct turn *turn, struct launch *launch, stack_id stack)
{
    struct model *model = turn->model;
    struct learning *learning = &model->learning;
    meet_launch(turn);
    struct origin *origin = origin_get(&learning->origins, launch->kernel, stack);
    launch->likeness.origin = origin;
    if (!origin)
        return true;
    if (!origin->launches++)
        origin->first_phase = learning->phase;
    find_shape(model, launch);
    prediction_prefetch(launch);
    bool opening = learning->opening_left;
    learning->opening_left -= opening;
    bool busy = was_concurrent(model, turn->outbox.serial, NEARBY_TURNS);
    if (!busy && is_dear_repeat(turn, origin))
        origin->quota.left = 0;
    return wants_likeness(learning, launch->likeness, busy) || opening || origin->watchers;
}

HOT_CODE bool learning_passes_over(struct model *model, struct launch *launch, stack_id stack)
{
    struct learning *learning = &model->learning;
    struct origin *origin = origin_follow(&learning->origins, launch->kernel, stack);
    if (!origin || learning->phase != inbox_phase() + 1 || learning->opening_left ||
        origin->watchers || left_of(learning, &origin->quota, origin) ||
        (!origin->core && origin->failures < FIRST_LAUNCHES) ||
        (was_concurrent(model, last_serial(), NEARBY_TURNS) && is_curious(origin)))
        return false;
    struct likeness likeness = {origin,
                                .is_strange = !(origin->known_grids & origin_grid_bit(launch))};
    /* The quotas of its shapes start empty, so only a sweep or a new test can have filled one. */
    if (!likeness.is_strange && (is_swept(origin) || origin->first_phase != learning->phase)) {
        likeness.known =
            origin_outline(&learning->origins, origin, launch_outline(&model->memory, launch));
        likeness.is_strange = !likeness.known;
    }
    if (likeness.known && left_of(learning, &likeness.known->quota, origin))
        return false;
    launch->likeness = likeness;
    return true;
}

void learning_note_passed(struct turn *turn, struct launch *launch)
{
    meet_launch(turn);
    if (!launch->likeness.is_strange)
        find_shape(turn->model, launch);
    launch->likeness.origin->launches++;
    count_shape(launch->likeness.origin, launch->likeness.known);
}
