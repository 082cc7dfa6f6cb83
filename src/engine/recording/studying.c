#include "src/engine/recording/studying.h"

#include "src/engine/recording/arrivals.h"

#include <stdlib.h>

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

/* A kernel that scatters sends millions of ranges. If those from `first` up to `end` could only
 * widen one reach with holes, this adds just the last and returns true. */
static bool study_by_last(const struct episode *episode, struct study **studies,
                          const struct touched *first, const struct touched *end)
{
    const struct touched *last = end - 1;
    struct study *study = studies[arrivals_member(episode, first->node)];
    uintptr_t stop = last->address + last->repeats * TOUCHED_BLOCK;
    if (!study || !last->mask || !study_is_coarse(study, first->mode, first->address, stop))
        return false;
    for (const struct touched *each = first; each < last; each++)
        if (each->mode != last->mode || each->node != last->node ||
            each->address < first->address ||
            each->address + each->repeats * TOUCHED_BLOCK > last->address)
            return false;
    arrivals_visit_touched(episode, last, end, study_access, studies);
    return true;
}

static void study_recording(const struct episode *episode, struct study **studies)
{
    enum { STRETCH = 256 };
    const struct touched *touched = episode->arrived.touched;
    size_t count = episode->arrived.touched_count;
    for (size_t i = 0; i < count; i += STRETCH) {
        const struct touched *end = touched + (i + STRETCH < count ? i + STRETCH : count);
        if (!study_by_last(episode, studies, touched + i, end))
            arrivals_visit_touched(episode, touched + i, end, study_access, studies);
    }
    for (size_t i = 0; i < episode->deduced_count; i++)
        study_access(studies, &episode->deduced[i]);
}

static void note_first_recording(struct origin *origin, const struct episode *episode)
{
    enum { SCATTERED_PIECES = 1024 };
    origin->scatters = episode->arrived.touched_count >= SCATTERED_PIECES;
    origin->first_stamp = episode->last;
}

void studying_learn(struct turn *turn, const struct episode *episode)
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
    study_recording(episode, studies);
    for (size_t i = 0; i < members; i++) {
        struct lesson *lesson = studies[i] ? study_finish(studies[i]) : NULL;
        struct origin *origin =
            snapshots[i] ? origin_find(origins, snapshots[i]->launch.kernel, snapshots[i]->stack)
                         : NULL;
        if (origin && lesson) {
            if (!origin->core)
                note_first_recording(origin, episode);
            origin->is_partial |= snapshots[i]->coverage == COVERAGE_PARTIAL;
            origin_teach(origins, origin, snapshots[i], lesson, turn->outbox.serial);
            continue;
        }
        if (origin)
            origin->failures++;
        free(lesson);
    }
    free(studies);
}
