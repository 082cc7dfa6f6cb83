#include "src/engine/guards/lowering.h"

#include "src/checks/host_access.h"
#include "src/engine/page_guards.h"
#include "src/engine/recording/arrivals.h"
#include "src/output/counters.h"

enum { MOST_AWAITING = 256 };

void lowering_open(struct guard *guard)
{
    struct address_range range = {guard->range.start, guard->range.end};
    if (guard->is_up && !engine.backend->guards->lower(range, guard_device_writes(guard)) &&
        !guard->is_early)
        counter_add(COUNTER_UNGUARDED_BUFFERS, 1);
    guard->is_up = false;
}

/* A kernel that is given a pointer to non-const may be waiting for the CPU to set that word. */
static bool may_be_signal(const struct guard *guard, const struct sighting *sighting)
{
    return !guard_has_extent(guard) && guard_device_writes(guard) && sighting->writes &&
           sighting->is_word && sighting->bytes.rows == 1 && guard->sighting_count == 1;
}

static uintptr_t evidence_in(const struct guard *guard, const struct sighting *sighting)
{
    return may_be_signal(guard, sighting) ? 0 : region_meets(&sighting->bytes, &guard->region);
}

bool lowering_has_evidence(const struct guard *guard)
{
    for (size_t i = 0; i < guard->sighting_count; i++)
        if (evidence_in(guard, &guard->sightings[i]))
            return true;
    return false;
}

/* A small download that has not changed its bytes even now has told nobody anything. */
bool lowering_may_have_told(const struct guard *guard)
{
    uint64_t value = 0;
    return guard->glimpse.is_alone &&
           (!guard->has_old_value ||
            !engine.backend->read_host(&value, guard->region.address, guard->region.width) ||
            value != guard->old_value);
}

/* A guard gives one finding: that of its first sighting with no doubt, or else of its first. */
struct choice {
    struct sighting sighting;
    uintptr_t address; /* 0 while there is none */
    struct use use;
};

static void consider(struct choice *choice, const struct sighting *sighting, uintptr_t address,
                     struct use use)
{
    if (address && (!choice->address || (choice->sighting.doubts && !sighting->doubts)))
        *choice = (struct choice){*sighting, address, use};
}

static void draft_choice(struct turn *turn, const struct guard *guard, struct choice *choice)
{
    bool is_glimpse = guard->glimpse.is_alone && !choice->sighting.writes;
    if (is_glimpse)
        choice->sighting.doubts |= DOUBT_ONE_READ;
    if (choice->address && !(is_glimpse && guard->glimpse.explained))
        host_access_draft(&turn->outbox, guard, &choice->sighting, choice->address, choice->use);
}

static void judge_unrecorded(struct turn *turn, const struct guard *guard, bool anywhere)
{
    struct choice choice = {0};
    for (size_t i = 0; i < guard->sighting_count; i++) {
        const struct sighting *sighting = &guard->sightings[i];
        bool counts = anywhere && !may_be_signal(guard, sighting);
        consider(&choice, sighting, counts ? sighting->bytes.address : evidence_in(guard, sighting),
                 guard->party.use);
    }
    draft_choice(turn, guard, &choice);
}

/* A kernel is taken to use all of an allocation that only ever appears by its first byte. One whose
 * inner addresses are handed to CUDA too is a pool, or is used in parts. */
static void end_awaiting(struct turn *turn, struct guard *guard)
{
    list_remove(&turn->model->guards.awaiting_end, &guard->link);
    if (!guard->allocation->used_in_parts)
        judge_unrecorded(turn, guard, true);
    guard_free(guard, &turn->model->memory);
}

static void settle_unrecorded(struct turn *turn, struct guard *guard)
{
    struct list *awaiting = &turn->model->guards.awaiting_end;
    bool has_sightings = guard->sighting_count && !guard->is_over && !guard->party.quiet;
    if (has_sightings && lowering_has_evidence(guard)) {
        judge_unrecorded(turn, guard, false);
    } else if (has_sightings && !guard->allocation->used_in_parts && !guard_has_extent(guard)) {
        list_append(awaiting, &guard->link);
        if (awaiting->count > MOST_AWAITING)
            end_awaiting(turn, guard_at(awaiting->first));
        return;
    }
    guard_free(guard, &turn->model->memory);
}

void lowering_retire(struct turn *turn, struct guard *guard)
{
    struct guards *guards = &turn->model->guards;
    lowering_open(guard);
    guards_remove(guards, guard);
    if (guard->sighting_count && guard->party.recorded && !guard_is_observed(guard))
        list_append(&guards->awaiting_recording, &guard->link);
    else
        settle_unrecorded(turn, guard);
}

void lowering_excuse(struct turn *turn, struct point point, enum excuse excuse)
{
    point = point_retain(point); /* it may be that of a guard */
    for (size_t i = 0; i < point_size(point); i++) {
        stamp upto = point_stamp(point, i);
        const struct list *lane = &turn->model->guards.lanes[stamp_lane(upto)].list;
        for (struct guard *guard = guard_at(lane->first), *next;
             upto && guard && guard->point.own <= upto; guard = next) {
            next = guard_at(guard->link.next);
            bool is_upload = guard_is_observed(guard) && !guard_device_writes(guard) &&
                             guard->allocation->kind == MEMORY_PINNED;
            guard->is_over |= excuse == EXCUSE_POLL && guard->glimpse.is_alone;
            if (excuse != EXCUSE_SIGNAL_BUT_UPLOADS || !is_upload)
                lowering_retire(turn, guard);
        }
    }
    point_release(&point);
}

/* A guard's sightings against its launch's recording. */
struct comparison {
    const struct guard *guard;
    struct choice choice;
    bool waits_for_host; /* the launch polls a word that the CPU set */
    bool read_atomic;    /* the CPU read a word that the launch writes atomically */
};

/* The first byte of the sighting that the launch touched, or 0. */
static uintptr_t recorded_byte(const struct sighting *sighting,
                               const struct recorded_access *access)
{
    uintptr_t at = region_meets(&sighting->bytes, &access->region);
    while (at && !(access->mask >> at % TOUCHED_BLOCK & 1))
        at = region_meets_range(&sighting->bytes, at + 1, region_end(&access->region));
    return at;
}

/* A plain load or store of the CPU's cannot be told from an atomic one, so a kernel's atomic access
 * may be its half of a handshake. */
static void compare_access(void *context, const struct recorded_access *access)
{
    struct comparison *comparison = context;
    const struct guard *guard = comparison->guard;
    if (!region_meets_range(&access->region, guard->range.start, guard->range.end))
        return;
    for (const struct sighting *each = guard->sightings;
         each < guard->sightings + guard->sighting_count; each++) {
        uintptr_t address =
            each->writes || use_may_write(access->use) ? recorded_byte(each, access) : 0;
        comparison->waits_for_host |= address && access->use.mode == ACCESS_ATOMIC_READ;
        comparison->read_atomic |= address && access->use.mode == ACCESS_ATOMIC && each->is_word;
        consider(&comparison->choice, each, address, access->use);
    }
}

static struct comparison compare(const struct guard *guard, const struct episode *episode)
{
    struct comparison comparison = {.guard = guard};
    arrivals_visit(episode, compare_access, &comparison);
    comparison.choice.sighting.doubts |= comparison.read_atomic ? DOUBT_ONE_READ : 0U;
    return comparison;
}

void guarding_judge_recording(struct turn *turn, const struct episode *episode)
{
    struct list *awaiting = &turn->model->guards.awaiting_recording;
    bool waits_for_host = false;
    for (struct guard *guard = guard_at(awaiting->first); episode->covered && guard;
         guard = guard_at(guard->link.next))
        waits_for_host |=
            guard->party.serial == episode->serial && compare(guard, episode).waits_for_host;
    for (struct guard *guard = guard_at(awaiting->first), *next; guard; guard = next) {
        next = guard_at(guard->link.next);
        if (guard->party.serial != episode->serial)
            continue;
        list_remove(awaiting, &guard->link);
        if (!episode->covered) {
            settle_unrecorded(turn, guard);
            continue;
        }
        struct comparison comparison = compare(guard, episode);
        if (!waits_for_host && !guard->is_over)
            draft_choice(turn, guard, &comparison.choice);
        guard_free(guard, &turn->model->memory);
    }
}

void guarding_before_free(struct turn *turn, const struct allocation *allocation)
{
    struct guards *guards = &turn->model->guards;
    FOR_EACH_GUARD(guard, guards, allocation ? allocation->range.start : 0,
                   allocation ? allocation->range.end : UINTPTR_MAX)
    {
        if (allocation || allocation_root(guard->allocation)->context == turn->op->context)
            lowering_retire(turn, guard);
    }
    for (struct guard *guard = guard_at(guards->awaiting_end.first), *next; allocation && guard;
         guard = next) {
        next = guard_at(guard->link.next);
        if (allocation_root(guard->allocation) == allocation)
            end_awaiting(turn, guard);
    }
}

void guarding_lower_all(struct turn *turn)
{
    FOR_EACH_GUARD(guard, &turn->model->guards, 0, UINTPTR_MAX)
    lowering_retire(turn, guard);
}

void guarding_finish(struct turn *turn)
{
    struct guards *guards = &turn->model->guards;
    while (guards->awaiting_recording.count)
        settle_unrecorded(turn, guard_at(list_pop(&guards->awaiting_recording)));
    while (guards->awaiting_end.count)
        end_awaiting(turn, guard_at(guards->awaiting_end.first));
}
