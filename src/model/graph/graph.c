#include "src/model/graph/graph.h"

#include "src/model/kernel/plausibility.h"
#include "src/model/limits.h"
#include "src/stack/capture/stack.h"

#include <stdlib.h>
#include <string.h>

static void clear_node(struct memory *memory, struct node *node)
{
    for (size_t i = 0; i < node->address_count; i++)
        memory_release(memory, node->addresses[i].allocation);
    node->address_count = 0;
    free((void *)node->work.launch.arguments);
}

/* A graph's private pool frees and reuses its blocks by design, while the graph lives on. */
static bool must_outlive_graph(struct allocation *block, struct use use)
{
    if (!use_is_plausible(use))
        return false;
    if (!pool_caches(block->pool))
        return true;
    block->parent->serves_graphs |= block->is_freed && block->freed_in_capture;
    return !block->is_freed && !block->parent->serves_graphs;
}

/* A graph's own allocations are made anew at each launch, and a mapping may be replaced at will. */
static void keep_address(struct memory *memory, struct node *node, uintptr_t address,
                         struct use use)
{
    struct allocation *allocation = memory_find(memory, address);
    struct allocation *block = allocation ? memory_block(allocation, address) : NULL;
    if (block && must_outlive_graph(block, use))
        allocation = block;
    if (!allocation || allocation->by_graph || allocation->discovered ||
        allocation->allocator == ALLOCATOR_MAPPED ||
        allocation->allocator == ALLOCATOR_REGISTERED ||
        !model_grow(&node->addresses, node->address_count, &node->address_capacity,
                    sizeof *node->addresses))
        return;
    node->addresses[node->address_count++] =
        (struct node_address){memory_retain(allocation), address, use};
}

static void keep_arguments(struct memory *memory, struct node *node, struct kernel_facts *facts)
{
    static struct argument arguments[MAX_SLOTS]; /* under the engine lock */
    size_t count;
    inference_run(memory, facts, &node->work.launch, true, arguments, &count);
    plausibility_weigh(memory, arguments, count,
                       &(struct launcher){.vendor = stack_in_vendor_library(node->stack)});
    for (size_t i = 0; i < count; i++)
        keep_address(memory, node, arguments[i].address, arguments[i].use);
}

static void set_launch(struct memory *memory, struct node *node, const struct launch *launch)
{
    struct kernel_facts *facts = inference_facts(launch);
    size_t bytes = facts && launch->arguments ? launch->kernel->argument_bytes : 0;
    void *arguments = bytes ? model_calloc(1, bytes) : NULL;
    node->work.launch = *launch;
    node->work.launch.arguments = arguments;
    if (!arguments)
        return;
    memcpy(arguments, launch->arguments, bytes);
    keep_arguments(memory, node, facts);
}

static void set_transfer(struct memory *memory, struct node *node, const struct transfer *transfer)
{
    struct transfer *own = &node->work.transfer;
    own->destination = region_normalize(&transfer->destination);
    own->source = region_normalize(&transfer->source);
    keep_address(memory, node, own->destination.address, use_observed(ACCESS_WRITE));
    keep_address(memory, node, own->source.address, use_observed(ACCESS_READ));
}

static bool is_unowned(struct memory *memory, uintptr_t address)
{
    const struct allocation *allocation = memory_find(memory, address);
    return address && (!allocation || allocation->allocator == ALLOCATOR_REGISTERED);
}

static const char *sort_of_node(enum op_type type)
{
    switch (type) {
    case OP_KERNEL:
        return "kernel node";
    case OP_COPY:
        return "copy node";
    case OP_MEMSET:
        return "memset node";
    case OP_ALLOC:
        return "allocation node";
    case OP_FREE:
        return "free node";
    default:
        return "node";
    }
}

void graph_set_node(struct graph *graph, struct memory *memory, const struct captures *captures,
                    struct node *node, const struct graph_node *work)
{
    clear_node(memory, node);
    node->work = (struct graph_node){.id = node->work.id,
                                     .type = work->type,
                                     .event = work->event,
                                     .address = work->address,
                                     .size = work->size};
    const struct captured_node *captured = map_get(&captures->nodes, work->id);
    node->api = captured ? captured->site.api : sort_of_node(work->type);
    node->stack = captured ? captured->site.stack : 0;
    if (work->type == OP_KERNEL)
        set_launch(memory, node, &work->launch);
    else if (work->type == OP_COPY || work->type == OP_MEMSET)
        set_transfer(memory, node, &work->transfer);

    uintptr_t source = node->work.transfer.source.address;
    node->unowned_source = is_unowned(memory, source);
    node->unowned_destination = is_unowned(memory, node->work.transfer.destination.address);
    node->source_hashed =
        source && !memory_find(memory, source) && captured && captured->source == source;
    node->source_hash = captured ? captured->hash : 0;
    graph->branches_checked = false;
}

/* A launch runs the nodes in one line, where a record covers all before it. */
static void sort_first_record_early(struct topology *topology, const struct operation *op)
{
    for (size_t i = 0; topology_forks(topology) && i < op->node_count; i++) {
        if (op->nodes[topology->sorted[i]].type == OP_EVENT_RECORD) {
            topology_bring_forward(topology, op->node_count, topology->sorted[i]);
            return;
        }
    }
}

static struct graph *new_graph(const struct operation *op)
{
    struct graph *graph = model_calloc(1, sizeof *graph);
    if (!graph)
        return NULL;
    graph->nodes = model_calloc(op->node_count, sizeof *graph->nodes);
    if (!graph->nodes ||
        !topology_build(&graph->topology, op->node_count, op->edges, op->edge_count)) {
        free(graph->nodes);
        free(graph);
        return NULL;
    }
    sort_first_record_early(&graph->topology, op);
    graph->references = 1;
    graph->node_count = op->node_count;
    return graph;
}

static void fill_graph(struct graph *graph, const struct graph *updated, struct memory *memory,
                       const struct captures *captures, const struct graph_node *nodes)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (nodes[i].type == OP_ALLOC)
            memory_reserve(memory, nodes[i].address, nodes[i].size);
    for (size_t i = 0; i < graph->node_count; i++) {
        struct node *node = &graph->nodes[i];
        node->work.id = updated ? updated->nodes[i].work.id : nodes[i].id;
        node->disabled = updated && updated->nodes[i].disabled;
        graph_set_node(graph, memory, captures, node, &nodes[i]);
        model_put(&graph->by_id, node->work.id, node);
    }
    if (updated)
        graph->last_launch = point_retain(updated->last_launch);
}

void graphs_set(struct graphs *graphs, struct memory *memory, const struct captures *captures,
                const struct operation *op)
{
    const struct graph *updated =
        op->type == OP_GRAPH_UPDATE ? map_get(&graphs->by_handle, op->graph) : NULL;
    bool fits =
        op->type == OP_GRAPH_INSTANTIATE || (updated && updated->node_count == op->node_count);
    struct graph *graph = fits ? new_graph(op) : NULL;
    if (graph)
        fill_graph(graph, updated, memory, captures, op->nodes);
    graphs_remove(graphs, memory, op->graph);
    if (!graph)
        return;
    if (limit_is_full(LIMIT_GRAPH_NODES, graphs->node_count + graph->node_count) ||
        !model_put(&graphs->by_handle, op->graph, graph))
        graph_release(graph, memory);
    else
        graphs->node_count += graph->node_count;
}

void graphs_remove(struct graphs *graphs, struct memory *memory, handle id)
{
    struct graph *graph = map_remove(&graphs->by_handle, id);
    if (graph) {
        graphs->node_count -= graph->node_count;
        graph_release(graph, memory);
    }
}

void graph_release(struct graph *graph, struct memory *memory)
{
    if (--graph->references)
        return;
    for (size_t i = 0; i < graph->node_count; i++) {
        clear_node(memory, &graph->nodes[i]);
        free(graph->nodes[i].addresses);
    }
    free(graph->nodes);
    map_free(&graph->by_id);
    topology_free(&graph->topology);
    point_release(&graph->last_launch);
    free(graph);
}
