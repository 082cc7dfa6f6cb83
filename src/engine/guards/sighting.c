/* What a touch of the CPU's means for the guards on its bytes: a finding, a poll, or more to wait
 * for. docs/guard.md has the rules. */
#include "src/checks/certainty.h"
#include "src/engine/guards/lowering.h"
#include "src/engine/page_guards.h"
#include "src/engine/watching.h"

#include <string.h>

/* One word is polled once it is read twice from one call path, or this often from any. */
enum { POLL_READS = 4 };

/* Many recorded launches may share one allocation. The rest get no sighting. */
enum { GUARDS_PER_TOUCH = 64 };

/* The first byte of the touch that the guard's work may use in conflict with it, or 0. */
static uintptr_t conflict_at(const struct guard *guard, const struct host_touch *touch)
{
    uintptr_t start = touch->bytes.start, block = start - start % OVERREAD_BYTES;
    if (!guard->is_up || (!touch->writes && !guard_device_writes(guard)) ||
        (touch->may_overread &&
         (block < guard->range.start || block + OVERREAD_BYTES > guard->range.end)))
        return 0;
    if (guard_has_extent(guard))
        return region_meets_range(&guard->region, start, touch->bytes.end);
    return start > guard->range.start ? start : guard->range.start;
}

/* An early guard gives way to any other. */
static size_t find_conflicts(const struct guards *guards, const struct host_touch *touch,
                             struct guard **found, size_t capacity)
{
    size_t count = 0;
    struct guard *early = NULL;
    FOR_EACH_GUARD(guard, guards, touch->bytes.start, touch->bytes.end)
    {
        if (count == capacity)
            break;
        if (conflict_at(guard, touch))
            *(guard->is_early ? &early : &found[count++]) = guard;
    }
    if (early && !count)
        found[count++] = early;
    return count;
}

enum touched_bytes engine_look_at(const struct host_touch *touch)
{
    struct guard *first;
    if (!engine_try_lock())
        return BYTES_UNKNOWN;
    bool guarded = find_conflicts(&engine.model->guards, touch, &first, 1);
    engine_unlock();
    return guarded ? BYTES_GUARDED : BYTES_FREE;
}

/* Whether the CPU may have learned that the guard's work is done from one read of a flag. */
static bool follows_glimpse(struct model *model, const struct guard *guard)
{
    FOR_EACH_GUARD(flag, &model->guards, 0, model->guards.any_glimpse ? UINTPTR_MAX : 0)
    {
        if ((flag == guard && !guard_is_one_word(guard)) || !flag->glimpse.is_alone)
            continue;
        /* A loop that reads data between two reads of a word, such as its bound, is no poll. */
        if (flag != guard && guard_is_one_word(flag) && !guard->is_flag)
            flag->glimpse.address = 0;
        if (point_follows(&model->order.known, flag->point, guard->point.own) &&
            lowering_may_have_told(flag)) {
            /* This guard is sure to give a finding now, unless it is a kernel's. */
            flag->glimpse.explained |= guard_is_observed(guard) && flag->is_flag;
            return true;
        }
    }
    return false;
}

static bool may_be_poll(const struct guard *guard, const struct host_touch *touch)
{
    return guard_device_writes(guard) && (!touch->writes || touch->is_atomic) &&
           (touch->is_word || guard_is_one_word(guard));
}

/* Returns whether the touch makes a poll. */
static bool follow_glimpse(struct guards *guards, struct guard *guard,
                           const struct host_touch *touch)
{
    struct glimpse *glimpse = &guard->glimpse;
    bool same_word = may_be_poll(guard, touch) && glimpse->address == touch->bytes.start;
    bool is_poll =
        same_word && (glimpse->stack == touch->site.stack || ++glimpse->repeats + 1 >= POLL_READS);
    if (!same_word)
        glimpse->repeats = 0;
    glimpse->is_alone =
        may_be_poll(guard, touch) &&
        (!guard->sighting_count || (glimpse->is_alone && (same_word || guard_is_one_word(guard))));
    glimpse->stack = touch->site.stack;
    glimpse->address = may_be_poll(guard, touch) ? touch->bytes.start : 0;
    guards->any_glimpse |= glimpse->is_alone;
    guards->any_new_glimpse |= glimpse->is_alone;
    return is_poll;
}

/* Work that a host function or a wait for a value holds back has not begun, so the CPU may use its
 * memory until it lets the work go. But the thread that submits copies is unlikely to use the
 * destination of one, or to fill a source anew for each. */
static bool is_allowed_while_held(const struct guard *guard, const struct host_touch *touch)
{
    return !guard_is_observed(guard) || engine_in_host_call() ||
           touch->site.thread != guard->party.actor.site.thread ||
           (!guard_device_writes(guard) && !guard->follows_fill);
}

static void open_while_held(struct model *model, struct guard *guard)
{
    /* The guard goes up again only when the host is seen to let the work go, if ever. */
    if (guard->is_flag && !engine_in_host_call())
        order_maybe_learn(&model->order, guard->point);
    guard->was_filled = !engine_in_host_call();
    lowering_open(guard);
    model->guards.any_down = true;
}

enum progress { SETTLED, FOLLOWED, POLLED };

/* A touch gives one finding, however many guards it meets, unless a later one has a graver verdict.
 * What rests on a lesson may never be shown, so stands in for nothing. */
static bool is_news(const struct guard *guard, doubt_set doubts, enum verdict *gravest)
{
    enum verdict verdict = certainty_verdict(
        (struct certainty){guard->party.use.evidence, doubts | guard->party.doubts});
    if (verdict <= *gravest)
        return false;
    if (!guard->party.use.basis)
        *gravest = verdict;
    return true;
}

static enum progress sight(struct turn *turn, struct guard *guard, const struct host_touch *touch,
                           enum verdict *gravest)
{
    struct model *model = turn->model;
    bool is_held = gates_are_closed(&model->order.known, guard->gates) ||
                   (guard->party.doubts & DOUBT_UNSEEN_WAIT);
    if (is_held && is_allowed_while_held(guard, touch)) {
        open_while_held(model, guard);
        return SETTLED;
    }
    uintptr_t start = conflict_at(guard, touch);
    struct sighting sighting = {
        .bytes = region_linear(start, touch->bytes.end - start),
        .site = touch->site,
        .serial = turn->outbox.serial,
        .doubts = order_doubts(&model->order, guard->point.own, (struct point){0}) |
                  (is_held ? DOUBT_HELD_BACK : 0U),
        .writes = touch->writes && !(touch->is_atomic && guard_device_writes(guard)),
        .is_word = touch->is_word};
    bool stays_glimpse = may_be_poll(guard, touch) && guard_is_one_word(guard);
    if (!stays_glimpse && follows_glimpse(model, guard))
        sighting.doubts |= DOUBT_FLAG;
    if (follow_glimpse(&model->guards, guard, touch))
        return POLLED;
    if (guard_is_observed(guard) && !guard->glimpse.is_alone)
        guard->sighting_count = 0; /* lead with the touch that settles it */
    bool has_room = guard_add_sighting(guard, &sighting);
    bool awaits_recording = guard->party.recorded && !guard_is_observed(guard);
    if (has_room && guard->glimpse.is_alone)
        return FOLLOWED;
    if (has_room && (awaits_recording || !lowering_has_evidence(guard)))
        return SETTLED;

    /* Its flag can be read unseen from now on. */
    if (guard->is_flag)
        order_maybe_learn(&model->order, guard->point);
    if (touch->writes && guard_is_observed(guard))
        watching_act(model, &turn->outbox, &guard->region, WATCH_DROP);
    if (!awaits_recording && !guard->party.quiet && lowering_has_evidence(guard))
        guard->is_over |= !is_news(guard, sighting.doubts, gravest);
    lowering_retire(turn, guard);
    return SETTLED;
}

/* Guards are judged from the last on, and a copy says more than a kernel's argument. */
static void put_observed_last(struct guard **guards, size_t count)
{
    for (size_t i = 0, others = 0; i < count; i++) {
        struct guard *guard = guards[i];
        if (guard_is_observed(guard))
            continue;
        memmove(&guards[others + 1], &guards[others], (i - others) * sizeof(void *));
        guards[others++] = guard;
    }
}

static bool judge_touch(struct turn *turn, const struct host_touch *touch)
{
    struct guard *found[GUARDS_PER_TOUCH];
    size_t count = find_conflicts(&turn->model->guards, touch, found, GUARDS_PER_TOUCH);
    put_observed_last(found, count);
    struct point polled = {0};
    bool followed = false;
    enum verdict gravest = VERDICT_NOTHING;
    for (size_t i = count; i-- > 0;) {
        struct guard *guard = found[i];
        /* A thread that reads a flag whose call has not yet returned must be waiting for it. */
        enum progress progress = guard->is_early ? POLLED : sight(turn, guard, touch, &gravest);
        followed |= progress == FOLLOWED;
        if (progress == POLLED) {
            guard->is_over = true;
            lowering_open(guard);
            point_join(&turn->model->order.known, &polled, guard->point);
        }
    }
    if (polled.past || polled.own) {
        watching_before_flag(turn->model, &turn->outbox, polled);
        order_maybe_learn(&turn->model->order, polled);
        lowering_excuse(turn, polled, EXCUSE_POLL);
    }
    point_release(&polled);
    return followed;
}

bool engine_host_touch(const struct host_touch *touch)
{
    struct turn turn;
    turn_begin(&turn, NULL);
    guarding_after_learning(&turn); /* work that was forgotten at a limit passes for done */
    if (engine.stopped)
        guarding_lower_all(&turn);
    bool followed = judge_touch(&turn, touch);
    turn_end(&turn);
    return followed;
}
