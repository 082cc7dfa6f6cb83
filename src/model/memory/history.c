#include "src/model/memory/history.h"

#include "src/model/limits.h"

#include <stdlib.h>

/* The most that a spare episode has room for. */
enum { SMALL_HORIZON = 2, SMALL_FOOTPRINT = 16 };

/* What an episode with no recording uses, from `link` on. */
enum { COMMON_BYTES = sizeof(struct episode) - offsetof(struct episode, link) };
enum { EXTENT_LINES = 3, EPISODE_LINES = COMMON_BYTES / CACHE_LINE + 2 };

static size_t find_horizon(const struct order *order, struct point point, struct horizon *horizon)
{
    size_t count = 0;
    FOR_EACH_BUSY_LANE(lane, order)
    {
        if (point_follows(&order->known, point, lane->last))
            continue;
        if (horizon)
            horizon[count] = order_horizon(order, stamp_lane(lane->last), point);
        count++;
    }
    return count;
}

bool history_start_footprint(struct history *history, struct footprint *footprint,
                             size_t party_count)
{
    if (party_count != history->blank.party_count || !party_count) {
        *footprint = (struct footprint){0};
        return footprint_start(footprint, party_count);
    }
    *footprint = history->blank;
    history->blank = (struct footprint){0};
    return true;
}

static struct episode *new_episode(struct history *history, size_t horizon_count)
{
    if (horizon_count > SMALL_HORIZON || !history->spare.count || history->blank.parties) {
        size_t room = horizon_count > SMALL_HORIZON ? horizon_count : SMALL_HORIZON;
        return model_calloc(1, sizeof(struct episode) + room * sizeof(struct horizon));
    }
    struct episode *episode = episode_at(list_pop(&history->spare));
    history->blank = episode->footprint;
    clear_quickly(&episode->link, COMMON_BYTES);
    prefetch_lines(history->blank.parties, 1);
    prefetch_lines(history->blank.extents, EXTENT_LINES);
    if (history->spare.last)
        prefetch_lines(history->spare.last->previous, EPISODE_LINES);
    return episode;
}

static struct episode *append(struct history *history, uint64_t serial, struct footprint *footprint,
                              size_t horizon_count)
{
    struct episode *episode = new_episode(history, horizon_count);
    if (!episode)
        return NULL;
    episode->serial = serial;
    episode->footprint = *footprint;
    *footprint = (struct footprint){0};
    history->extent_count += episode->footprint.count;
    list_append(&history->episodes, &episode->link);
    return episode;
}

struct episode *history_add(struct history *history, const struct order *order, uint64_t serial,
                            struct point point, struct footprint *footprint)
{
    size_t count = find_horizon(order, point, NULL);
    struct episode *episode = append(history, serial, footprint, count);
    if (!episode)
        return NULL;
    episode->horizon_count = find_horizon(order, point, episode->horizon);
    if (count && serial > history->last_concurrent)
        history->last_concurrent = serial;
    return episode;
}

void history_await(struct history *history, struct episode *episode, uint64_t recording,
                   struct snapshot **snapshots)
{
    episode->recording = recording;
    episode->recorded = episode->is_awaited = true;
    episode->snapshots = snapshots;
    list_append(&history->pending, &episode->pending_link);
    list_append(&history->awaited, &episode->awaited_link);
    list_append(&history->recorded, &episode->recorded_link);
}

void history_note_arrival(struct history *history, struct episode *episode)
{
    episode->is_awaited = false;
    list_remove(&history->awaited, &episode->awaited_link);
    history->extent_count += episode->arrived.touched_count;
}

void history_settle(struct history *history, struct episode *episode)
{
    if (episode->is_awaited)
        history_note_arrival(history, episode);
    episode->recording = 0;
    list_remove(&history->pending, &episode->pending_link);
    history->extent_count -= episode->arrived.touched_count;
    free(episode->arrived.touched);
    snapshots_free(episode->snapshots, episode->footprint.party_count);
    free(episode->arrived.hidden);
    free(episode->deduced);
    episode->arrived = (struct recorded){0};
    episode->deduced = NULL;
    episode->deduced_count = 0;
    episode->snapshots = NULL;
}

void history_open(struct history *history, uint64_t serial, struct footprint *footprint)
{
    struct episode *place = append(history, serial, footprint, 0);
    if (place)
        place->is_open = place->ignored = true;
}

const struct horizon *episode_horizon(const struct episode *later, stamp earlier)
{
    for (size_t i = 0; i < later->horizon_count; i++)
        if (stamp_lane(later->horizon[i].ordered) == stamp_lane(earlier))
            return earlier > later->horizon[i].ordered ? &later->horizon[i] : NULL;
    return NULL;
}

static bool frees(const struct footprint *footprint, uintptr_t address)
{
    for (size_t i = 0; footprint->has_frees && i < footprint->count; i++) {
        const struct extent *extent = &footprint->extents[i];
        if (extent->use.mode == ACCESS_FREE && extent->allocation->allocator != ALLOCATOR_BLOCK &&
            allocation_holds(extent->allocation, address))
            return true;
    }
    return false;
}

bool history_freed_between(const struct episode *earlier, const struct episode *later,
                           uintptr_t address)
{
    for (; earlier != later; earlier = episode_at(earlier->link.next))
        if (frees(&earlier->footprint, address))
            return true;
    return false;
}

struct episode *history_find_open(const struct history *history, uint64_t serial)
{
    struct episode *episode = episode_at(history->episodes.last);
    while (episode && !(episode->is_open && episode->serial == serial))
        episode = episode_at(episode->link.previous);
    return episode;
}

void history_replace(struct history *history, struct memory *memory, struct episode *place,
                     struct episode *episode)
{
    list_remove(&history->episodes, &episode->link);
    list_insert_before(&history->episodes, &place->link, &episode->link);
    episode->serial = place->serial;
    history_drop(history, memory, place);
}

void history_drop(struct history *history, struct memory *memory, struct episode *episode)
{
    list_remove(&history->episodes, &episode->link);
    if (episode->recording)
        history_settle(history, episode);
    if (episode->recorded)
        list_remove(&history->recorded, &episode->recorded_link);
    history->extent_count -= episode->footprint.count;
    if (episode->graph)
        graph_release(episode->graph, memory);
    if (!episode->recorded && episode->footprint.party_count == 1 &&
        episode->footprint.capacity <= SMALL_FOOTPRINT &&
        history->spare.count < limits[LIMIT_HISTORY]) {
        footprint_clear(&episode->footprint, memory);
        list_append(&history->spare, &episode->link);
        return;
    }
    footprint_free(&episode->footprint, memory);
    free(episode);
}

void history_retire(struct history *history, struct memory *memory, const struct knowledge *known,
                    uint64_t serial)
{
    const struct episode *oldest_pending = pending_episode_at(history->pending.first);
    uint64_t needed_from = oldest_pending ? oldest_pending->serial : UINT64_MAX;
    for (struct episode *episode = episode_at(history->episodes.first), *next; episode;
         episode = next) {
        next = episode_at(episode->link.next);
        prefetch_lines(episode->link.next, EPISODE_LINES);
        if (!episode->done_serial && !episode->is_open && stamp_is_done(known, episode->last))
            episode->done_serial = serial;
        if (episode->done_serial && episode->done_serial < needed_from)
            history_drop(history, memory, episode);
    }
}
