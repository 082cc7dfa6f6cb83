/* Executable graphs: made, changed, launched and destroyed. */
#include "interpose/driver/driver.h"
#include "interpose/translate/graph_reader.h"
#include "interpose/translate/newer_types.h"
#include "interpose/translate/submit.h"
#include "interpose/translate/translate.h"
#include "src/output/counters.h"

/* Gives the engine `copy` in an operation of `type`, and frees it. */
static void shapes_graph(struct driver_call *state)
{
    state->op.flags |= OP_SHAPES_GRAPH;
}

static void submit(const struct driver_call *state, enum op_type type, handle graph,
                   struct graph_copy *copy)
{
    struct operation op = {
        .type = type,
        .flags = state->op.flags & OP_IGNORED,
        .site = state->op.site,
        .context = state->op.context,
        .graph = graph,
        .source_graph = ARG(&state->call, source),
        .nodes = copy->nodes,
        .edges = copy->edges,
        .node_count = copy->node_count,
        .edge_count = copy->edge_count,
    };
    if (copy->incomplete) {
        /* With an edge missing or a node out of date, the engine would see races that are not. */
        counter_add(COUNTER_UNCHECKED_CALLS, 1);
        op = (struct operation){.type = OP_GRAPH_EXEC_DESTROY, .site = op.site, .graph = graph};
    }
    operation_submit(&op);
    graph_copy_free(copy);
}

static void submit_source(const struct driver_call *state, enum op_type type, handle graph)
{
    struct graph_copy copy = {0};
    graph_copy_read(&copy, POINTER(&state->call, source));
    submit(state, type, graph, &copy);
}

static void instantiated(struct driver_call *state)
{
    submit_source(state, OP_GRAPH_INSTANTIATE, call_output(state));
}

static void updated(struct driver_call *state)
{
    submit_source(state, OP_GRAPH_UPDATE, state->op.graph);
}

static void set_node(const struct driver_call *state, struct graph_node node)
{
    struct graph_copy copy = {0};
    graph_copy_add(&copy, node);
    submit(state, OP_GRAPH_SET_NODE, state->op.graph, &copy);
}

static void set_event(const struct driver_call *state, enum op_type type, handle event)
{
    set_node(state, (struct graph_node){.id = state->op.node, .type = type, .event = event});
}

/* The driver pairs the two graphs' nodes by their order, and ours still go by the first one's. */
static void set_child(const struct driver_call *state, CUgraph replacement)
{
    struct graph_copy original = {0}, changed = {0};
    CUgraph child = NULL;
    if (DRIVER_ASK(child_node, (CUgraphNode)state->op.node, &child) == CUDA_SUCCESS)
        graph_copy_read(&original, child);
    graph_copy_read(&changed, replacement);
    changed.incomplete |= original.incomplete || original.node_count != changed.node_count;
    for (size_t i = 0; !changed.incomplete && i < changed.node_count; i++) {
        struct graph_node node = changed.nodes[i];
        changed.nodes[i].launch.arguments = NULL; /* they go with `node` */
        node.id = original.nodes[i].id;
        set_node(state, node);
    }
    if (changed.incomplete)
        submit(state, OP_GRAPH_SET_NODE, state->op.graph, &changed);
    graph_copy_free(&changed);
    graph_copy_free(&original);
}

static void kernel_node_set(struct driver_call *state)
{
    set_node(state, kernel_node(state->op.node, POINTER(&state->call, descriptor)));
}

static void copy_node_set(struct driver_call *state)
{
    set_node(state, copy_node(state->op.node, POINTER(&state->call, descriptor)));
}

static void memset_node_set(struct driver_call *state)
{
    set_node(state, memset_node(state->op.node, POINTER(&state->call, descriptor)));
}

static void child_node_set(struct driver_call *state)
{
    set_child(state, POINTER(&state->call, source));
}

static void record_node_set(struct driver_call *state)
{
    set_event(state, OP_EVENT_RECORD, state->op.event);
}

static void wait_node_set(struct driver_call *state)
{
    set_event(state, OP_EVENT_WAIT, state->op.event);
}

static void any_node_set(struct driver_call *state)
{
    const struct any_node_parameters *parameters = POINTER(&state->call, descriptor);
    const handle id = state->op.node;
    switch (parameters->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        set_node(state, kernel_node(id, &parameters->kernel));
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        set_node(state, copy_node(id, &parameters->copy.parameters));
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        set_node(state, memset_node(id, &parameters->memset));
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        set_child(state, parameters->child);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        set_event(state, OP_EVENT_RECORD, (handle)parameters->event);
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        set_event(state, OP_EVENT_WAIT, (handle)parameters->event);
        break;
    default: /* the model holds nothing of the other kinds' parameters */
        break;
    }
}

static void switching_node(struct driver_call *state)
{
    if (!ARG32(&state->call, flags))
        state->op.flags |= OP_DISABLED;
}

const struct translator as_instantiate = {
    .type = OP_OTHER, .before = shapes_graph, .follow = instantiated};
const struct translator as_graph_update = {
    .type = OP_OTHER, .before = shapes_graph, .follow = updated};
const struct translator as_set_any_node = {
    .type = OP_OTHER, .before = shapes_graph, .follow = any_node_set};
const struct translator as_set_kernel_node = {
    .type = OP_OTHER, .before = shapes_graph, .follow = kernel_node_set};
const struct translator as_set_copy_node = {.type = OP_OTHER, .follow = copy_node_set};
const struct translator as_set_memset_node = {.type = OP_OTHER, .follow = memset_node_set};
const struct translator as_set_child_node = {
    .type = OP_OTHER, .before = shapes_graph, .follow = child_node_set};
const struct translator as_set_record_node = {.type = OP_OTHER, .follow = record_node_set};
const struct translator as_set_wait_node = {.type = OP_OTHER, .follow = wait_node_set};
const struct translator as_enable_node = {.type = OP_GRAPH_ENABLE_NODE, .before = switching_node};
const struct translator as_graph_launch = {.type = OP_GRAPH_LAUNCH};
const struct translator as_exec_destroy = {.type = OP_GRAPH_EXEC_DESTROY};
const struct translator as_graph_destroy = {.type = OP_GRAPH_DESTROY};
