#include "src/engine/episodes.h"

#include "src/checks/judge.h"
#include "src/engine/guards/guarding.h"
#include "src/engine/recording/arrivals.h"
#include "src/engine/recording/recorded_lifetimes.h"
#include "src/model/memory/past_owners.h"

#include <stdlib.h>

/* Two episodes that nothing orders. */
struct pairing {
    struct turn *turn;
    const struct episode *earlier, *later;
    doubt_set doubts;
};

static void judge_pair(void *context, const struct extent *of_earlier,
                       const struct extent *of_later, uintptr_t address)
{
    const struct pairing *pairing = context;
    struct conflict conflict = conflict_between(&pairing->earlier->footprint, of_earlier,
                                                &pairing->later->footprint, of_later, address);
    /* Other pairs were judged at submission; recorded_lifetimes.c sees to the ends of a life. */
    if ((!conflict.earlier.recorded && !conflict.later.recorded) ||
        of_earlier->use.mode == ACCESS_FREE || of_earlier->use.mode == ACCESS_ALLOCATE ||
        of_later->use.mode == ACCESS_ALLOCATE ||
        history_freed_between(pairing->earlier, pairing->later, address))
        return;
    conflict_find_owners(&conflict, &pairing->turn->model->memory);
    conflict.doubts = pairing->doubts;
    conflict.empty_event = pairing->later->empty_event.api ? &pairing->later->empty_event : NULL;
    judge_conflict(&pairing->turn->outbox, &conflict);
}

static void compare_pair(struct turn *turn, struct episode *earlier, struct episode *later)
{
    struct pairing pairing = {
        turn, earlier, later,
        horizon_doubts(episode_horizon(later, earlier->first), earlier->first)};
    if (earlier->polls || later->polls)
        pairing.doubts |= DOUBT_DEVICE_FLAG;
    if (earlier->serial > later->submitted)
        pairing.doubts |= DOUBT_FLAG;
    footprint_pairs(&earlier->footprint, &later->footprint, judge_pair, &pairing);
}

static void find_polling(struct turn *turn, struct episode *earlier, struct episode *later)
{
    (void)turn;
    if (footprints_share_flag(&earlier->footprint, &later->footprint)) {
        earlier->polls |= earlier->footprint.has_atomic_reads;
        later->polls |= later->footprint.has_atomic_reads;
    }
}

/* A pair is compared when the second of the two becomes known. */
static bool is_comparable(const struct episode *earlier, const struct episode *later)
{
    return !earlier->recording && !later->recording && !earlier->ignored && !later->ignored &&
           (earlier->recorded || later->recorded) && episode_horizon(later, earlier->first);
}

static void visit_peers(struct turn *turn, struct episode *episode,
                        void (*visit)(struct turn *, struct episode *, struct episode *))
{
    for (struct episode *earlier = episode_at(episode->link.previous);
         earlier && episode->horizon_count; earlier = episode_at(earlier->link.previous))
        if (is_comparable(earlier, episode))
            visit(turn, earlier, episode);
    for (struct episode *later = episode_at(episode->link.next);
         later && later->serial <= turn->model->history.last_concurrent;
         later = episode_at(later->link.next))
        if (is_comparable(episode, later))
            visit(turn, episode, later);
}

/* The same for the newest episode, which has no recording. */
static void visit_recorded_peers(struct turn *turn, struct episode *newest,
                                 void (*visit)(struct turn *, struct episode *, struct episode *))
{
    for (const struct link *link = turn->model->history.recorded.last;
         link && newest->horizon_count; link = link->previous) {
        struct episode *earlier = CONTAINER(link, struct episode, recorded_link);
        if (is_comparable(earlier, newest))
            visit(turn, earlier, newest);
    }
}

static void compare_with_others(struct turn *turn, struct episode *episode)
{
    visit_peers(turn, episode, find_polling);
    visit_peers(turn, episode, compare_pair);
}

void episodes_add(struct submission *submission, struct graph *graph)
{
    struct turn *turn = submission->turn;
    struct history *history = &turn->model->history;
    uint64_t recording = turn->op->recording;
    if (!recording && !submission->footprint.count)
        return;
    if (!frontier_precedes(&turn->model->order.known,
                           recording ? history->dropped : history->dropped_recorded,
                           submission->point))
        limit_reach(LIMIT_HISTORY);
    const struct episode *oldest = episode_at(history->episodes.first);
    uint64_t oldest_serial = oldest ? oldest->serial : submission->party.serial;
    struct episode *episode = history_add(history, &turn->model->order, submission->party.serial,
                                          submission->point, &submission->footprint);
    if (!episode)
        return;
    episode->submitted = turn_submitted_at(turn);
    episode->first = submission->finished ? 0 : submission->first;
    episode->last = submission->finished ? 0 : submission->point.own;
    episode->ignored = turn_is_ignored(turn);
    const struct call_site *empty_event = submission_empty_event(submission, oldest_serial);
    if (empty_event)
        episode->empty_event = *empty_event;
    if (recording)
        history_await(history, episode, recording, submission->snapshots);
    submission->snapshots = NULL;
    if (recording && graph) {
        episode->graph = graph;
        graph->references++;
    }
    if (!recording) {
        visit_recorded_peers(turn, episode, find_polling);
        visit_recorded_peers(turn, episode, compare_pair);
    }
}

void episodes_open_free(struct turn *turn)
{
    struct model *model = turn->model;
    struct footprint footprint = {0};
    for (struct allocation *each = turn->carried->freeing; each; each = each->freed_with) {
        struct region region = allocation_region(each);
        footprint_add(&footprint, 0, use_observed(ACCESS_FREE), &region, ALL_BYTES, each);
    }
    history_open(&model->history, turn->outbox.serial, &footprint);
    footprint_free(&footprint, &model->memory);
}

void episodes_close_free(struct turn *turn, uint64_t serial)
{
    struct history *history = &turn->model->history;
    struct episode *place = history_find_open(history, serial);
    struct episode *newest = episode_at(history->episodes.last);
    if (!place)
        return;
    if (turn->op->result)
        history_drop(history, &turn->model->memory, place);
    else if (newest->serial == turn->outbox.serial)
        history_replace(history, &turn->model->memory, place, newest);
    else
        /* cudaFree waited for the device, so nothing can race with it. The episode stays to tell
         * the address's old owner from the new. */
        place->is_open = false;
}

/* Whether nothing was, or will be, unordered with the launch or within it. */
static bool ran_alone(const struct model *model, const struct episode *episode)
{
    return !episode->horizon_count && model->history.last_concurrent < episode->serial &&
           stamp_is_done(&model->order.known, episode->last) &&
           !(episode->graph && topology_forks(&episode->graph->topology));
}

struct replacement {
    struct model *model;
    struct episode *episode;
    bool alone;
    struct allocation *holder; /* of the last access */
};

static void add_recorded(void *context, const struct recorded_access *access)
{
    struct replacement *replacement = context;
    struct episode *episode = replacement->episode;
    struct allocation *holder = replacement->holder;
    uintptr_t first = access->region.address + (unsigned)__builtin_ctzll(access->mask);
    if (!holder || !allocation_holds(holder, first))
        holder = memory_find(&replacement->model->memory, first);
    if (holder && holder->made.serial > episode->serial)
        holder = NULL;
    replacement->holder = holder;
    if (replacement->alone && holder && !holder->is_freed &&
        (!holder->blocks || pool_caches(holder->pool)) &&
        region_end(&access->region) <= holder->range.end)
        return; /* no check could fail, and a scatter has very many of these */
    episode->polls |=
        access->use.mode == ACCESS_ATOMIC_READ && holder && holder->kind != MEMORY_DEVICE;
    footprint_add(&episode->footprint, access->member, access->use, &access->region, access->mask,
                  holder);
}

/* Puts the recorded bytes in the place of what the arguments suggested. Returns the old footprint,
 * without its parties. */
static struct footprint replace_inference(struct turn *turn, struct episode *episode)
{
    struct footprint old = episode->footprint;
    episode->footprint = (struct footprint){.parties = old.parties, .party_count = old.party_count};
    old.parties = NULL;
    for (const struct extent *extent = old.extents; extent < old.extents + old.count; extent++) {
        struct region linear =
            region_linear(extent->range.start, extent->range.end - extent->range.start);
        if (use_is_observed(extent->use))
            footprint_add(&episode->footprint, extent->member, extent->use,
                          extent->strided ? extent->strided : &linear, ALL_BYTES,
                          extent->allocation);
    }
    struct replacement replacement = {turn->model, episode, ran_alone(turn->model, episode), NULL};
    arrivals_visit(episode, add_recorded, &replacement);
    turn->model->history.extent_count += episode->footprint.count - old.count;
    return old;
}

static void check_episode(struct turn *turn, struct episode *episode,
                          const struct footprint *inferred)
{
    struct footprint *footprint = &episode->footprint;
    recorded_lifetimes_check(turn, episode, inferred);
    if (episode->graph && topology_forks(&episode->graph->topology))
        judge_members(&turn->outbox, footprint, &episode->graph->topology, true);
    compare_with_others(turn, episode);
}

/* Fetches the launch's recording and judges it. With `now`, a launch whose recording has not
 * arrived is judged by its arguments. */
static void settle(struct turn *turn, struct episode *episode, bool now)
{
    if (!arrivals_fetch(turn, episode) && !now)
        return;
    guarding_judge_recording(turn, episode);
    bool exact = episode->covered && !episode->ignored;
    struct footprint inferred = {0};
    if (exact)
        inferred = replace_inference(turn, episode);
    history_settle(&turn->model->history, episode);
    if (!episode->ignored)
        check_episode(turn, episode, exact ? &inferred : &episode->footprint);
    footprint_free(&inferred, &turn->model->memory);
}

static void settle_all(struct turn *turn, bool now)
{
    struct model *model = turn->model;
    for (struct episode *episode = pending_episode_at(model->history.pending.first), *next; episode;
         episode = next) {
        next = pending_episode_at(episode->pending_link.next);
        if (now || stamp_is_done(&model->order.known, episode->last))
            settle(turn, episode, now);
    }
}

/* Under --thorough the history only serves the few launches that are recorded, and a loop that
 * never waits keeps it full. That is worth a note only if a recording is lost, or once later work
 * would have been compared with what was dropped. */
static bool is_over(const struct history *history, enum limit limit, size_t count)
{
    if (count <= limits[limit])
        return false;
    if (!engine_learns() || episode_at(history->episodes.first)->is_awaited)
        limit_reach(limit);
    return true;
}

void episodes_advance(struct turn *turn)
{
    struct model *model = turn->model;
    struct history *history = &model->history;
    if (history->has_news) {
        history->has_news = false;
        settle_all(turn, false);
        history_retire(history, &model->memory, &model->order.known, last_serial());
    }
    while (is_over(history, LIMIT_HISTORY, history->episodes.count) ||
           is_over(history, LIMIT_HISTORY_RUNS, history->extent_count)) {
        struct episode *oldest = episode_at(history->episodes.first);
        if (oldest->recording)
            settle(turn, oldest, true);
        struct point end = {.own = oldest->last};
        if (end.own)
            frontier_add(&model->order.known, &history->dropped, end);
        if (end.own && oldest->recorded)
            frontier_add(&model->order.known, &history->dropped_recorded, end);
        history_drop(history, &model->memory, oldest);
    }
    const struct episode *oldest = episode_at(history->episodes.first);
    past_owners_retire(&model->memory, oldest ? oldest->serial : UINT64_MAX);
}

void episodes_finish(struct turn *turn)
{
    settle_all(turn, true);
}
