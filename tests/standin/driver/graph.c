/* Graphs: building them and reading them back. */
#include "tests/standin/driver/driver.h"

static void append(struct nodes *nodes, CUgraphNode node)
{
    /* The array is full whenever its count is a power of two. */
    if ((nodes->count & (nodes->count - 1)) == 0) {
        CUgraphNode *items = zeroed((2 * nodes->count + 1) * sizeof(CUgraphNode));
        if (nodes->count)
            memcpy(items, nodes->items, nodes->count * sizeof(CUgraphNode));
        free(nodes->items);
        nodes->items = items;
    }
    nodes->items[nodes->count++] = node;
}

void nodes_add(struct nodes *nodes, CUgraphNode node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == node)
            return;
    append(nodes, node);
}

void nodes_set(struct nodes *nodes, const CUgraphNode *items, size_t count)
{
    nodes->count = 0;
    for (size_t i = 0; i < count; i++)
        nodes_add(nodes, items[i]);
}

CUgraphNodeParams job_from(CUgraphNodeType type, const void *parameters, size_t size)
{
    CUgraphNodeParams job = {.type = type};
    if (parameters)
        memcpy(job.reserved1, parameters, size);
    return job;
}

CUresult job_check(const CUgraphNodeParams *job)
{
    REQUIRE(job, INVALID_VALUE);
    REQUIRE(job->type != CU_GRAPH_NODE_TYPE_HOST || job->host.fn, INVALID_VALUE);
    REQUIRE(job->type != CU_GRAPH_NODE_TYPE_GRAPH || handle_live(GRAPHS, job->graph.graph),
            INVALID_VALUE);
    return job->type == CU_GRAPH_NODE_TYPE_KERNEL ? launch_check(&job->kernel) : CUDA_SUCCESS;
}

static const char *packed_arguments(void **extra)
{
    while (extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER)
        extra += 2;
    return extra[1];
}

/* Points the job at its own copy of the arguments, which is returned. */
static void *keep_arguments(CUDA_KERNEL_NODE_PARAMS_v3 *kernel)
{
    CUfunction function = kernel->func ?: (CUfunction)kernel->kern;
    kernel->func = function->is_kernel ? function->sibling : function;
    kernel->kern = (CUkernel)kernel->func->sibling;
    size_t count = function->parameter_count;
    const struct parameter *layout = function->parameters;
    size_t bytes = count ? layout[count - 1].offset + layout[count - 1].size : 0;
    void **arguments = zeroed(count * sizeof(void *) + bytes);
    for (size_t i = 0; i < count; i++) {
        const void *value = kernel->extra ? packed_arguments(kernel->extra) + layout[i].offset
                                          : kernel->kernelParams[i];
        arguments[i] =
            memcpy((char *)(arguments + count) + layout[i].offset, value, layout[i].size);
    }
    kernel->kernelParams = arguments;
    kernel->extra = NULL;
    return arguments;
}

static void node_clear(CUgraphNode node)
{
    if (node->job.type == CU_GRAPH_NODE_TYPE_GRAPH)
        graph_free(node->job.graph.graph);
    free(node->storage);
}

void node_set(CUgraphNode node, const CUgraphNodeParams *job)
{
    CUgraphNodeParams kept = *job;
    void *storage = NULL;
    if (kept.type == CU_GRAPH_NODE_TYPE_KERNEL)
        storage = keep_arguments(&kept.kernel);
    else if (kept.type == CU_GRAPH_NODE_TYPE_GRAPH)
        kept.graph.graph = graph_clone(kept.graph.graph);
    else if (kept.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        storage = kept.memOp.paramArray =
            duplicate(kept.memOp.paramArray, kept.memOp.count * sizeof *kept.memOp.paramArray);
    node_clear(node);
    node->job = kept;
    node->storage = storage;
}

CUgraph graph_new(void)
{
    return handle_new(GRAPHS, sizeof(struct CUgraph_st));
}

CUgraphNode graph_add(CUgraph graph, const CUgraphNodeParams *job, struct nodes dependencies)
{
    CUgraphNode node = handle_new(NODES, sizeof *node);
    node->index = graph->nodes.count;
    node_set(node, job);
    nodes_set(&node->dependencies, dependencies.items, dependencies.count);
    append(&graph->nodes, node);
    return node;
}

CUgraph graph_clone(CUgraph graph)
{
    CUgraph clone = graph_new();
    clone->holdings = holdings_copy(graph->holdings);
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph_add(clone, &graph->nodes.items[i]->job, (struct nodes){0})->original =
            graph->nodes.items[i];
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct nodes *before = &graph->nodes.items[i]->dependencies;
        for (size_t k = 0; k < before->count; k++)
            append(&clone->nodes.items[i]->dependencies,
                   clone->nodes.items[before->items[k]->index]);
    }
    return clone;
}

void graph_free(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        node_clear(graph->nodes.items[i]);
        free(graph->nodes.items[i]->dependencies.items);
        handle_release(NODES, graph->nodes.items[i]);
    }
    free(graph->nodes.items);
    holdings_free(graph->holdings);
    handle_release(GRAPHS, graph);
}

#define ENTER_GRAPH(graph)                                                                         \
    ENTER(DRIVER);                                                                                 \
    REQUIRE(handle_live(GRAPHS, graph), INVALID_VALUE)

CUresult cuGraphCreate(CUgraph *graph, unsigned flags IGNORED)
{
    ENTER(DRIVER);
    *graph = graph_new();
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    ENTER_GRAPH(graph);
    *clone = graph_clone(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER_GRAPH(graph);
    graph_free(graph);
    return CUDA_SUCCESS;
}

static bool is_in(CUgraph graph, CUgraphNode node)
{
    return handle_live(NODES, node) && node->index < graph->nodes.count &&
           graph->nodes.items[node->index] == node;
}

static CUresult add_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                         size_t count, CUgraphNodeParams job)
{
    TRY(job_check(&job));
    for (size_t i = 0; i < count; i++)
        REQUIRE(is_in(graph, dependencies[i]), INVALID_VALUE);
    *node = graph_add(graph, &job, (struct nodes){(CUgraphNode *)dependencies, count});
    return CUDA_SUCCESS;
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                           const CUgraphEdgeData *edges IGNORED, size_t count,
                           CUgraphNodeParams *job)
{
    ENTER_GRAPH(graph);
    REQUIRE(job, INVALID_VALUE);
    if (job->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        TRY(allocation_new(&job->alloc.dptr, job->alloc.bytesize, GRAPH_OWNED));
    return add_node(node, graph, dependencies, count, *job);
}

#define DEFINE_ADD(symbol, job, ...)                                                               \
    CUresult symbol(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,             \
                    size_t count, ##__VA_ARGS__)                                                   \
    {                                                                                              \
        ENTER_GRAPH(graph);                                                                        \
        return add_node(node, graph, dependencies, count, job);                                    \
    }

DEFINE_ADD(cuGraphAddKernelNode_v2, JOB(KERNEL, kernel), const CUDA_KERNEL_NODE_PARAMS *kernel)
DEFINE_ADD(cuGraphAddMemcpyNode, copy_job(copy), const CUDA_MEMCPY3D *copy,
           CUcontext context IGNORED)
DEFINE_ADD(cuGraphAddMemsetNode, JOB(MEMSET, set), const CUDA_MEMSET_NODE_PARAMS *set,
           CUcontext context IGNORED)
DEFINE_ADD(cuGraphAddHostNode, JOB(HOST, host), const CUDA_HOST_NODE_PARAMS *host)
DEFINE_ADD(cuGraphAddChildGraphNode, JOB(GRAPH, &child), CUgraph child)
DEFINE_ADD(cuGraphAddEventRecordNode, JOB(EVENT_RECORD, &event), CUevent event)
DEFINE_ADD(cuGraphAddEventWaitNode, JOB(WAIT_EVENT, &event), CUevent event)
DEFINE_ADD(cuGraphAddEmptyNode, job_from(CU_GRAPH_NODE_TYPE_EMPTY, NULL, 0))

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges IGNORED, size_t count)
{
    ENTER_GRAPH(graph);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(is_in(graph, from[i]) && is_in(graph, to[i]), INVALID_VALUE);
        nodes_add(&to[i]->dependencies, from[i]);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER_GRAPH(graph);
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < graph->nodes.count ? graph->nodes.items[i] : NULL;
    if (!nodes || *count > graph->nodes.count)
        *count = graph->nodes.count;
    return CUDA_SUCCESS;
}

static CUresult get_edges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    REQUIRE(count && !from == !to, INVALID_VALUE);
    size_t room = from ? *count : SIZE_MAX;
    *count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t k = 0; k < node->dependencies.count && *count < room; k++, ++*count) {
            if (from) {
                from[*count] = node->dependencies.items[k];
                to[*count] = node;
            }
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    ENTER_GRAPH(graph);
    return get_edges(graph, from, to, count);
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                            CUgraphEdgeData *edges, size_t *count)
{
    ENTER_GRAPH(graph);
    TRY(get_edges(graph, from, to, count));
    if (edges)
        memset(edges, 0, *count * sizeof *edges);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER(DRIVER);
    REQUIRE(handle_live(NODES, node), INVALID_VALUE);
    *type = node->job.type;
    return CUDA_SUCCESS;
}

#define ENTER_NODE(node, kind)                                                                     \
    ENTER(DRIVER);                                                                                 \
    REQUIRE(handle_live(NODES, node) && (node)->job.type == CU_GRAPH_NODE_TYPE_##kind,             \
            INVALID_VALUE)

#define DEFINE_GET(symbol, kind, type, field)                                                      \
    CUresult symbol(CUgraphNode node, __typeof__(type) *out)                                       \
    {                                                                                              \
        ENTER_NODE(node, kind);                                                                    \
        memcpy(out, &node->job.field, sizeof(type));                                               \
        return CUDA_SUCCESS;                                                                       \
    }

DEFINE_GET(cuGraphKernelNodeGetParams_v2, KERNEL, CUDA_KERNEL_NODE_PARAMS, kernel)
DEFINE_GET(cuGraphMemcpyNodeGetParams, MEMCPY, CUDA_MEMCPY3D, memcpy.copyParams)
DEFINE_GET(cuGraphMemsetNodeGetParams, MEMSET, CUDA_MEMSET_NODE_PARAMS, memset)
DEFINE_GET(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS, host)
DEFINE_GET(cuGraphChildGraphNodeGetGraph, GRAPH, CUgraph, graph.graph)
DEFINE_GET(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, CUevent, eventRecord.event)
DEFINE_GET(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, CUevent, eventWait.event)
DEFINE_GET(cuGraphMemAllocNodeGetParams, MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS, alloc)
DEFINE_GET(cuGraphMemFreeNodeGetParams, MEM_FREE, CUdeviceptr, free.dptr)
DEFINE_GET(cuGraphBatchMemOpNodeGetParams, BATCH_MEM_OP, CUDA_BATCH_MEM_OP_NODE_PARAMS, memOp)

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    ENTER_NODE(node, KERNEL);
    CUgraphNodeParams job = JOB(KERNEL, kernel);
    TRY(job_check(&job));
    node_set(node, &job);
    return CUDA_SUCCESS;
}
