/* Graphs' user objects. */
#include "src/engine/ops/handlers.h"

static void retained(struct turn *turn)
{
    user_objects_retain(&turn->model->user_objects, turn->op->graph, turn->op->user_object);
}

const struct handler graph_retain_handler = {.succeeded = retained};

static void included(struct turn *turn)
{
    user_objects_share(&turn->model->user_objects, turn->op->graph, turn->op->source_graph);
}

const struct handler graph_include_handler = {.succeeded = included};

static void destroyed(struct turn *turn)
{
    struct user_objects *objects = &turn->model->user_objects;
    struct point nested = point_retain(objects->nested_launches);
    struct point own = user_objects_destroy(objects, turn->op->user_object);
    turn_learn(turn, own);
    turn_maybe_learn(turn, nested);
    point_release(&own);
    point_release(&nested);
}

const struct handler user_object_destroy_handler = {.succeeded = destroyed};

/* A child graph comes flattened, between two empty nodes. */
static bool may_have_child(const struct graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].work.type == OP_ENQUEUE)
            return true;
    return false;
}

void user_objects_note_launch(struct turn *turn, const struct graph *graph)
{
    struct user_objects *objects = &turn->model->user_objects;
    const struct knowledge *known = &turn->model->order.known;
    user_objects_launch(objects, known, turn->op->graph, graph->last_launch);
    if (may_have_child(graph))
        point_join(known, &objects->nested_launches, graph->last_launch);
}
