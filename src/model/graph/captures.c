#include "src/model/graph/captures.h"

#include "src/model/limits.h"

#include <stdlib.h>

void captures_open(struct captures *captures, const struct capture *capture)
{
    struct capture *copy = model_calloc(1, sizeof *copy);
    if (!copy)
        return;
    *copy = *capture;
    list_append(&captures->open, &copy->link);
    captures->open_count = captures->open.count;
}

void captures_close(struct captures *captures, struct capture *capture)
{
    list_remove(&captures->open, &capture->link);
    captures->open_count = captures->open.count;
    free(capture);
}

struct captured_node *captures_add_node(struct captures *captures, handle graph, handle id)
{
    if (limit_is_full(LIMIT_CAPTURED_NODES, captures->nodes.count))
        return NULL;
    struct captured_node *node = model_calloc(1, sizeof *node);
    if (!node)
        return NULL;
    *node = (struct captured_node){.id = id, .next = map_get(&captures->graphs, graph)};
    if (!model_put(&captures->graphs, graph, node)) {
        free(node);
        return NULL;
    }
    return model_put(&captures->nodes, id, node) ? node : NULL;
}

void captures_forget_graph(struct captures *captures, handle graph)
{
    for (struct captured_node *node = map_remove(&captures->graphs, graph), *next; node;
         node = next) {
        next = node->next;
        if (map_get(&captures->nodes, node->id) == node)
            map_remove(&captures->nodes, node->id);
        free(node);
    }
}

void captures_note_turn(struct captures *captures, stack_id stack, struct captured_turn turn)
{
    struct captured_turn *kept = map_get(&captures->turns, stack);
    if (!kept && (kept = model_calloc(1, sizeof *kept)) &&
        !model_put(&captures->turns, stack, kept)) {
        free(kept);
        return;
    }
    if (kept)
        *kept = turn;
}
