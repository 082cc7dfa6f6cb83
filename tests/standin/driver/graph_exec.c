/* Executable graphs. A launch queues the nodes one after another, in an order that the edges allow.
 */
#include "tests/standin/driver/driver.h"

struct CUgraphExec_st {
    CUgraph graph;
    uint64_t last_launch;
};

static void queue_node(struct lane lane, CUgraphNode node)
{
    if (node->marked)
        return;
    node->marked = true;
    for (size_t i = 0; i < node->dependencies.count; i++)
        queue_node(lane, node->dependencies.items[i]);
    if (!node->disabled)
        queue_job(lane, &node->job);
}

void graph_queue(struct lane lane, CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->marked = false;
    for (size_t i = 0; i < graph->nodes.count; i++)
        queue_node(lane, graph->nodes.items[i]);
    if (graph->holdings)
        queue_push(lane, (struct work){.job.type = CU_GRAPH_NODE_TYPE_EMPTY,
                                       .holdings = holdings_copy(graph->holdings)});
}

static CUresult instantiate(CUgraphExec *exec, CUgraph graph)
{
    REQUIRE(exec && handle_live(GRAPHS, graph), INVALID_VALUE);
    *exec = handle_new(EXECS, sizeof **exec);
    (*exec)->graph = graph_clone(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph,
                                     unsigned long long flags IGNORED)
{
    ENTER(CONTEXT);
    return instantiate(exec, graph);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER(CONTEXT);
    REQUIRE(parameters, INVALID_VALUE);
    CUstream stream = NULL;
    if (parameters->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)
        TRY(stream_resolve(&call, parameters->hUploadStream, &stream));
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return instantiate(exec, graph);
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream handle)
{
    ENTER_STREAM(handle);
    REQUIRE(handle_live(EXECS, exec), INVALID_VALUE);
    TRY(capture_allows_host_use(stream));
    exec->last_launch = lane_mark(stream->lane, exec->last_launch);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream handle)
{
    ENTER_STREAM(handle);
    REQUIRE(handle_live(EXECS, exec), INVALID_VALUE);
    TRY(capture_allows_host_use(stream));
    lane_mark(stream->lane, exec->last_launch);
    graph_queue(stream->lane, exec->graph);
    exec->last_launch = lane_mark(stream->lane, 0);
    return CUDA_SUCCESS;
}

#define ENTER_EXEC(exec)                                                                           \
    ENTER(DRIVER);                                                                                 \
    REQUIRE(handle_live(EXECS, exec), INVALID_VALUE)

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    ENTER_EXEC(exec);
    graph_free(exec->graph);
    handle_release(EXECS, exec);
    return CUDA_SUCCESS;
}

static bool same_shape(const struct nodes *first, const struct nodes *second)
{
    bool same = first->count == second->count;
    for (size_t i = 0; same && i < first->count; i++)
        same = first->items[i]->job.type == second->items[i]->job.type &&
               first->items[i]->dependencies.count == second->items[i]->dependencies.count;
    return same;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    ENTER_EXEC(exec);
    REQUIRE(info && handle_live(GRAPHS, graph), INVALID_VALUE);
    *info = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    REQUIRE(same_shape(&exec->graph->nodes, &graph->nodes), GRAPH_EXEC_UPDATE_FAILURE);
    info->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    for (size_t i = 0; i < graph->nodes.count; i++)
        node_set(exec->graph->nodes.items[i], &graph->nodes.items[i]->job);
    struct holding *before = exec->graph->holdings;
    exec->graph->holdings = holdings_copy(graph->holdings);
    holdings_free(before);
    return CUDA_SUCCESS;
}

/* A node is named by its handle in the graph that was instantiated. */
static CUgraphNode find_node(CUgraphExec exec, CUgraphNode original)
{
    for (size_t i = 0; i < exec->graph->nodes.count; i++)
        if (exec->graph->nodes.items[i]->original == original)
            return exec->graph->nodes.items[i];
    return NULL;
}

static CUresult rewrite(CUgraphExec exec, CUgraphNode original, CUgraphNodeParams job)
{
    CUgraphNode node = find_node(exec, original);
    REQUIRE(node && node->job.type == job.type, INVALID_VALUE);
    TRY(job_check(&job));
    node_set(node, &job);
    return CUDA_SUCCESS;
}

#define DEFINE_SET(symbol, job, ...)                                                               \
    CUresult symbol(CUgraphExec exec, CUgraphNode node, __VA_ARGS__)                               \
    {                                                                                              \
        ENTER_EXEC(exec);                                                                          \
        return rewrite(exec, node, job);                                                           \
    }

DEFINE_SET(cuGraphExecNodeSetParams, *parameters, CUgraphNodeParams *parameters)
DEFINE_SET(cuGraphExecKernelNodeSetParams_v2, JOB(KERNEL, kernel),
           const CUDA_KERNEL_NODE_PARAMS *kernel)
DEFINE_SET(cuGraphExecMemcpyNodeSetParams, copy_job(copy), const CUDA_MEMCPY3D *copy,
           CUcontext context IGNORED)
DEFINE_SET(cuGraphExecMemsetNodeSetParams, JOB(MEMSET, set), const CUDA_MEMSET_NODE_PARAMS *set,
           CUcontext context IGNORED)
DEFINE_SET(cuGraphExecHostNodeSetParams, JOB(HOST, host), const CUDA_HOST_NODE_PARAMS *host)
DEFINE_SET(cuGraphExecChildGraphNodeSetParams, JOB(GRAPH, &child), CUgraph child)

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode original, unsigned enabled)
{
    ENTER_EXEC(exec);
    CUgraphNode node = find_node(exec, original);
    REQUIRE(node, INVALID_VALUE);
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}
