#include "src/engine/recording/learning.h"

#include "src/engine/recording/arrivals.h"
#include "src/engine/recording/suspicions.h"
#include "src/output/inbox.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGE_ARGUMENTS = 512,
    LESSON_LINES = 3, /* of most; they arrive while the launch is forwarded */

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

/* Takes one launch from the quota, which each test and each sweep renews. */
static bool spend(struct learning *learning, struct quota *quota, bool is_swept)
{
    bool new_sweep = is_swept && quota->sweep != learning->sweep;
    if (quota->phase != learning->phase || new_sweep)
        *quota = (struct quota){learning->phase, learning->sweep, FIRST_LAUNCHES};
    quota->sweep = learning->sweep;
    if (!quota->left)
        return false;
    quota->left--;
    return true;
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
static bool wants_new_shape(struct learning *learning, struct origin *origin, bool busy)
{
    bool was_steady = (uint64_t)origin->since_new >>
                      (origin->idle_shapes < 32 ? origin->idle_shapes : 32) >= STEADY_LAUNCHES;
    origin->since_new = 0;
    if (busy && was_steady && origin->on_slices)
        record_neighbours(learning);
    if (!busy || was_steady)
        return busy;
    uint32_t most = origin->suspected                                        ? SUSPECT_SHAPES
                    : origin->on_slices && origin->idle_shapes < IDLE_SHAPES ? NEW_SHAPES
                                                                             : 0;
    bool wanted = origin->new_shapes < most;
    origin->new_shapes += wanted;
    return wanted;
}

static bool wants_origin(struct learning *learning, struct origin *origin, uint64_t shape,
                         bool busy)
{
    bool is_swept = origin->unexplained || origin->on_slices;
    bool wanted = spend(learning, &origin->quota, is_swept);
    if (!origin->core)
        return wanted || origin->failures < FIRST_LAUNCHES;
    struct known_shape *known = origin_shape(&learning->origins, origin, shape);
    prefetch_lines(known && known->lesson ? known->lesson : origin->core, LESSON_LINES);
    origin->since_new += known && origin->since_new < UINT32_MAX;
    wanted |= known && spend(learning, &known->quota, is_swept);
    learning->sweep_cost += wanted && is_swept;
    return (!known && wants_new_shape(learning, origin, busy)) || wanted;
}

bool learning_wants_recording(struct turn *turn, const struct launch *launch, stack_id stack)
{
    struct model *model = turn->model;
    struct learning *learning = &model->learning;
    arrivals_poll(turn);
    suspicions_expire(model);
    uint64_t concurrent = model->history.last_concurrent;
    bool busy = concurrent && model->serial - concurrent < NEARBY_TURNS;
    count_launch(learning, concurrent && model->serial - concurrent < RECENT_TURNS);
    struct origin *origin = origin_get(&learning->origins, launch->kernel, stack);
    if (!origin)
        return true;
    origin->launches++;
    bool opening = learning->opening_left;
    learning->opening_left -= opening;
    return wants_origin(learning, origin, launch->shape, busy) || opening || origin->watchers;
}

static struct use expected(enum access_mode mode, enum basis basis)
{
    return (struct use){.mode = mode, .evidence = EVIDENCE_INFERRED, .basis = basis};
}

static void touch_within_owner(struct submission *submission, const struct pointer *pointer,
                               uintptr_t start, uintptr_t end, struct use use)
{
    start = start > pointer->owner_start ? start : pointer->owner_start;
    end = end < pointer->owner_end ? end : pointer->owner_end;
    struct region region = region_linear(start, start < end ? end - start : 0);
    submission_touch_region(submission, &region, use);
}

static void predict_reach(struct submission *submission, const struct pointer *pointer,
                          const struct reach *reach, bool first_byte_only)
{
    uintptr_t start = pointer->address + (uintptr_t)reach->from;
    touch_within_owner(submission, pointer, start,
                       first_byte_only ? start + 1 : pointer->address + (uintptr_t)reach->to,
                       expected(reach->mode, reach->has_holes ? BASIS_BOUND : BASIS_LEARNED));
}

static void predict_lesson(struct submission *submission, const struct launch *launch,
                           const struct lesson *lesson)
{
    for (const struct reach *reach = lesson->reaches; reach < lesson->reaches + lesson->count;
         reach++) {
        struct pointer pointer;
        if (launch_pointer(&submission->turn->model->memory, launch, reach->offset, &pointer))
            predict_reach(submission, &pointer, reach, false);
    }
}

/* The most that a word may be used for, given the modes that recordings have shown of it. */
static bool widest_mode(unsigned modes, bool may_be_stale, enum access_mode *mode)
{
    bool reads = modes & 1U << ACCESS_READ, updates = modes & 1U << ACCESS_ATOMIC;
    if (modes & 1U << ACCESS_WRITE || (reads && updates) || (!modes && !may_be_stale))
        *mode = ACCESS_WRITE;
    else if (updates)
        *mode = ACCESS_ATOMIC;
    else
        *mode = !reads && modes & 1U << ACCESS_ATOMIC_READ ? ACCESS_ATOMIC_READ : ACCESS_READ;
    return word_was_used(modes) || !may_be_stale;
}

/* A struct's padding holds old pointers and parts of them, and most of a pool is freed blocks. Each
 * such word would have its kernel recorded again and again. */
static bool is_padding(const struct pointer *pointer, unsigned modes)
{
    return pointer->owner_is_freed &&
           (modes & WORD_WAS_STALE || (!pointer->is_at_start && !word_was_used(modes)));
}

/* A launch of a shape that has no lesson. */
struct estimate {
    const struct origin *origin;
    const struct reach *next, *end; /* of the origin's core, by offset */
    bool has_other_grid, has_large_arguments;
};

/* The pointer reaches what all the origin's lessons share, which with another grid is only the
 * first byte of that. And it may reach to the end of its owner. Mostly one access can say both. */
static void estimate_pointer(struct submission *submission, struct estimate *estimate,
                             const struct pointer *pointer)
{
    const struct origin *origin = estimate->origin;
    unsigned modes = origin->word_modes[pointer->offset / WORD];
    enum access_mode mode;
    enum basis basis = BASIS_BOUND;
    bool has_bound =
        widest_mode(modes, estimate->has_large_arguments, &mode) && !is_padding(pointer, modes);
    bool may_merge = has_bound && pointer->is_on_device && !origin->reaches_back;
    for (; estimate->next < estimate->end && estimate->next->offset <= pointer->offset;
         estimate->next++) {
        const struct reach *reach = estimate->next;
        if (reach->offset < pointer->offset)
            continue;
        bool starts_alike = may_merge && reach->mode == mode && !reach->from;
        if (starts_alike && (estimate->has_other_grid || reach->to == 1))
            basis = BASIS_START;
        else if (starts_alike && pointer->address + (uintptr_t)reach->to >= pointer->owner_end)
            basis = BASIS_LEARNED;
        else
            predict_reach(submission, pointer, reach, estimate->has_other_grid);
    }
    if (has_bound)
        touch_within_owner(submission, pointer, origin->reaches_back ? 0 : pointer->address,
                           pointer->owner_end, expected(mode, basis));
}

static void estimate_launch(struct submission *submission, const struct launch *launch,
                            const struct origin *origin)
{
    uint32_t bytes = launch->kernel->argument_bytes;
    struct estimate estimate = {
        origin, origin->core->reaches, origin->core->reaches + origin->core->count,
        .has_other_grid = memcmp(origin->grid, launch->grid, sizeof origin->grid) != 0,
        .has_large_arguments = bytes >= LARGE_ARGUMENTS};
    for (uint32_t offset = 0; offset + WORD <= bytes; offset += WORD) {
        struct pointer pointer;
        if (launch_pointer(&submission->turn->model->memory, launch, offset, &pointer))
            estimate_pointer(submission, &estimate, &pointer);
    }
}

const struct origin *learning_origin(const struct model *model, const struct launch *launch,
                                     stack_id stack)
{
    const struct origin *origin =
        launch->shape ? origin_find(&model->learning.origins, launch->kernel, stack) : NULL;
    return origin && origin->core ? origin : NULL;
}

void learning_predict(struct submission *submission, const struct launch *launch,
                      const struct origin *origin)
{
    const struct origins *origins = &submission->turn->model->learning.origins;
    submission->has_unlearned |= origin->is_partial;
    const struct known_shape *known = origin_shape(origins, origin, launch->shape);
    if (known && known->lesson)
        predict_lesson(submission, launch, known->lesson);
    else
        estimate_launch(submission, launch, origin);
}

static void study_access(void *studies, const struct recorded_access *access)
{
    struct study *study = ((struct study **)studies)[access->member];
    if (!study)
        return;
    enum access_mode mode =
        access->use.mode <= ACCESS_ATOMIC_READ ? access->use.mode : ACCESS_WRITE;
    unsigned first = (unsigned)__builtin_ctzll(access->mask);
    uint64_t bytes = access->mask >> first;
    bool is_whole = access->mask == ALL_BYTES ||
                    (!(bytes & (bytes + 1)) && access->region.width == TOUCHED_BLOCK);
    study_add(study, mode, access->region.address + first,
              region_end(&access->region) - (unsigned)__builtin_clzll(access->mask),
              !is_whole || !region_is_linear(&access->region) ||
                  access->use.evidence == EVIDENCE_UNDECIDED || mode != access->use.mode);
}

void learning_study(struct turn *turn, const struct episode *episode)
{
    struct origins *origins = &turn->model->learning.origins;
    size_t members = episode->footprint.party_count;
    struct snapshot *const *snapshots = episode->snapshots;
    struct study **studies = snapshots ? model_calloc(members, sizeof(void *)) : NULL;
    if (!studies)
        return;
    for (size_t i = 0; i < members && episode->covered; i++)
        studies[i] = snapshots[i] && snapshots[i]->coverage != COVERAGE_NONE
                         ? study_begin(snapshots[i])
                         : NULL;
    arrivals_visit(episode, study_access, studies);
    for (size_t i = 0; i < members; i++) {
        struct lesson *lesson = studies[i] ? study_finish(studies[i]) : NULL;
        struct origin *origin =
            snapshots[i] ? origin_find(origins, snapshots[i]->launch.kernel, snapshots[i]->stack)
                         : NULL;
        if (origin && lesson) {
            origin->is_partial |= snapshots[i]->coverage == COVERAGE_PARTIAL;
            origin_teach(origins, origin, snapshots[i], lesson, turn->model->serial);
            continue;
        }
        if (origin)
            origin->failures++;
        free(lesson);
    }
    free(studies);
}
