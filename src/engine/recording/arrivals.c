#include "src/engine/recording/arrivals.h"

#include "src/engine/recording/deductions.h"
#include "src/engine/recording/studying.h"
#include "src/output/counters.h"

/* Streams finish out of order, so a poll looks past this many that are still running. */
enum { POLLED_IN_VAIN = 4 };

bool arrivals_fetch(struct turn *turn, struct episode *episode)
{
    if (!episode->is_awaited)
        return true;
    enum recording_status status =
        engine.backend->take_recording(episode->recording, &episode->arrived);
    if (status == RECORDING_PENDING)
        return false;
    history_note_arrival(&turn->model->history, episode);
    episode->covered = status == RECORDING_COMPLETE;
    if (episode->covered && deductions_make(turn->model, episode))
        counter_add(COUNTER_RECORDED_LAUNCHES, 1);
    if (engine_learns())
        studying_learn(turn, episode);
    return true;
}

void arrivals_poll(struct turn *turn)
{
    int in_vain = 0;
    for (struct link *link = turn->model->history.awaited.first, *next;
         link && in_vain < POLLED_IN_VAIN; link = next) {
        next = link->next;
        in_vain += !arrivals_fetch(turn, CONTAINER(link, struct episode, awaited_link));
    }
}

uint32_t arrivals_member(const struct episode *episode, handle node_id)
{
    const struct graph *graph = episode->graph;
    if (!graph)
        return 0;
    const struct node *node = map_get(&graph->by_id, node_id);
    bool known = node && episode->footprint.parties[node - graph->nodes].recorded;
    return (uint32_t)(known ? (size_t)(node - graph->nodes) : graph->node_count);
}

void arrivals_visit_touched(const struct episode *episode, const struct touched *first,
                            const struct touched *end, access_visitor *visit, void *context)
{
    for (const struct touched *each = first; each < end; each++) {
        if (each->mask && each->repeats)
            visit(context,
                  &(struct recorded_access){
                      arrivals_member(episode, each->node), use_observed(each->mode),
                      region_linear(each->address, each->repeats * TOUCHED_BLOCK), each->mask});
    }
}

void arrivals_visit(const struct episode *episode, access_visitor *visit, void *context)
{
    const struct recorded *arrived = &episode->arrived;
    if (arrived->touched_count)
        arrivals_visit_touched(episode, arrived->touched, arrived->touched + arrived->touched_count,
                               visit, context);
    for (size_t i = 0; i < episode->deduced_count; i++)
        visit(context, &episode->deduced[i]);
}
