#include "src/engine/recording/suspicions.h"

#include <stdlib.h>

enum {
    SIDES = 2,
    SHORT_WATCH = 8,   /* launches, after a conflict of mere bounds */
    LONG_WATCH = 1024, /* after a conflict of learned bytes, which is most likely a bug */
    PAUSE_DIVISOR = 16,
};

struct side {
    struct origin *origin; /* NULL for what is no kernel */
    uint64_t until; /* the origin's launch at which the watch, or the pause behind it, ends */
};

/* One for each pair of call paths. */
struct suspicion {
    struct link link; /* in `watching`, while `is_watched` */
    struct side sides[SIDES];
    bool is_watched;
    uint32_t settled_in; /* the phase in which the pair had an error, or 0 */
    bool was_warned_of;  /* recordings left it in doubt: it gets no second warning, nor a long watch
                          */
    uint64_t held_at;    /* the serial of `held`; 0 if there is none */
    struct draft held;
};

static uint64_t key_of(const struct draft *draft)
{
    uint64_t key = 0;
    for (size_t i = 0; i < SIDES && i < draft->mention_count; i++) {
        const struct actor *actor = &draft->mentions[i].actor;
        key += map_key(map_key((uintptr_t)actor->kernel, actor_stack(actor)), 0);
    }
    return key;
}

/* NULL at a limit. */
static struct suspicion *suspicion_about(struct learning *learning, const struct draft *draft)
{
    struct suspicion *suspicion = map_get(&learning->suspicions, key_of(draft));
    if (suspicion || limit_is_full(LIMIT_SUSPICIONS, learning->suspicions.count))
        return suspicion;
    suspicion = model_calloc(1, sizeof *suspicion);
    if (!suspicion || !model_put(&learning->suspicions, key_of(draft), suspicion)) {
        free(suspicion);
        return NULL;
    }
    for (size_t i = 0; i < SIDES && i < draft->mention_count; i++) {
        const struct actor *actor = &draft->mentions[i].actor;
        suspicion->sides[i].origin =
            origin_find(&learning->origins, actor->kernel, actor_stack(actor));
    }
    return suspicion;
}

#define FOR_EACH_KERNEL(side, suspicion)                                                           \
    for (struct side *side = (suspicion)->sides; side < (suspicion)->sides + SIDES; side++)        \
        if (side->origin)

/* Whether both sides have reached `until`, or one has long passed it while the other rests. */
static bool is_over(struct suspicion *suspicion)
{
    bool all = true, any_long = false;
    FOR_EACH_KERNEL(side, suspicion)
    {
        all &= side->origin->launches >= side->until;
        any_long |= side->origin->launches >= side->until + LONG_WATCH;
    }
    return all || any_long;
}

/* A short watch must last for one turn of the program's loop, in which an origin may launch each
 * of its shapes. A long one outlasts the time that the conflict took to appear. */
static void watch(struct learning *learning, struct suspicion *suspicion, bool is_likely)
{
    FOR_EACH_KERNEL(side, suspicion)
    {
        struct origin *origin = side->origin;
        uint32_t shapes = origin->shape_count < SHORT_WATCH ? origin->shape_count : SHORT_WATCH;
        side->until =
            origin->launches + (is_likely ? LONG_WATCH + origin->launches : SHORT_WATCH + shapes);
        origin->watchers += !suspicion->is_watched;
        origin->suspected = true;
    }
    if (!suspicion->is_watched)
        list_append(&learning->watching, &suspicion->link);
    suspicion->is_watched = true;
}

/* Bounds that keep meeting in a correct program would have it recorded for good. So a pause
 * follows each watch, and grows with the run. */
static void end_watch(struct learning *learning, struct suspicion *suspicion)
{
    if (!suspicion->is_watched)
        return;
    FOR_EACH_KERNEL(side, suspicion)
    {
        side->origin->watchers--;
        side->until = side->origin->launches + side->origin->launches / PAUSE_DIVISOR;
    }
    list_remove(&learning->watching, &suspicion->link);
    suspicion->is_watched = false;
}

static bool is_belied(struct suspicion *suspicion)
{
    bool belied = false;
    FOR_EACH_KERNEL(side, suspicion)
    belied |= side->origin->contradicted > suspicion->held_at;
    return belied;
}

static void suspect(struct turn *turn, struct suspicion *suspicion, const struct draft *draft)
{
    bool is_likely = !suspicion->was_warned_of && draft->uses[0].basis != BASIS_BOUND &&
                     draft->uses[1].basis != BASIS_BOUND;
    if (is_likely && (!suspicion->held_at || is_belied(suspicion))) {
        suspicion->held = *draft;
        suspicion->held_at = turn->outbox.serial;
        for (size_t i = 0; i < draft->mention_count; i++)
            suspicion->held.mentions[i].current = false;
    }
    if (is_likely || (!suspicion->is_watched && is_over(suspicion)))
        watch(&turn->model->learning, suspicion, is_likely);
}

/* Returns whether the draft stays in the outbox. */
static bool sift(struct turn *turn, const struct draft *draft)
{
    struct learning *learning = &turn->model->learning;
    bool is_suspicion = draft->uses[0].basis || draft->uses[1].basis;
    struct suspicion *suspicion = suspicion_about(learning, draft);
    if (!suspicion || suspicion->settled_in == learning->phase)
        return !is_suspicion;
    if (is_suspicion) {
        suspect(turn, suspicion, draft);
        return false;
    }
    if (certainty_verdict(draft->certainty) == VERDICT_ERROR)
        suspicion->settled_in = learning->phase;
    else
        suspicion->was_warned_of = true;
    suspicion->held_at = 0;
    end_watch(learning, suspicion);
    return true;
}

void suspicions_hold_back(struct turn *turn)
{
    struct outbox *outbox = &turn->outbox;
    size_t kept = 0;
    for (size_t i = 0; i < outbox->count; i++)
        if (sift(turn, &outbox->drafts[i]))
            outbox->drafts[kept++] = outbox->drafts[i];
    if (kept)
        outbox->count = kept;
    else
        outbox_clear(outbox);
}

void suspicions_expire(struct model *model)
{
    struct learning *learning = &model->learning;
    for (struct link *link = learning->watching.first, *next; link; link = next) {
        next = link->next;
        struct suspicion *suspicion = CONTAINER(link, struct suspicion, link);
        bool dismissed = suspicion->held_at && is_belied(suspicion);
        if (dismissed)
            suspicion->held_at = 0;
        if (dismissed || is_over(suspicion))
            end_watch(learning, suspicion);
    }
}

void suspicions_release(struct turn *turn)
{
    size_t cursor = 0;
    for (struct suspicion *suspicion;
         (suspicion = map_next(&turn->model->learning.suspicions, &cursor));) {
        if (suspicion->held_at && !is_belied(suspicion))
            outbox_add(&turn->outbox, &suspicion->held);
        suspicion->held_at = 0;
    }
}
