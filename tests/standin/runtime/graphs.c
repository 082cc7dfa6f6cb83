/* Graphs. The two APIs' memset and host parameters, edges and results have the same layouts. */
#include "tests/standin/runtime/runtime.h"

#define NEW_NODE                                                                                   \
    cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count
#define OLD_NODE cudaGraphExec_t exec, cudaGraphNode_t node

/* Each of these makes a parameter struct that lasts for the driver call. */
#define KERNEL(parameters) ((CUDA_KERNEL_NODE_PARAMS[]){convert_kernel(driver, parameters)})
#define COPY(parameters) ((CUDA_MEMCPY3D[]){convert_copy(parameters)}), current_context(driver)
#define FLAT_COPY                                                                                  \
    ((CUDA_MEMCPY3D[]){flat_copy(as_address(to), as_address(from), size)}), current_context(driver)
#define MEMSET(parameters) (const CUDA_MEMSET_NODE_PARAMS *)(parameters), current_context(driver)

static CUDA_KERNEL_NODE_PARAMS convert_kernel(const struct driver *driver,
                                              const struct cudaKernelNodeParams *kernel)
{
    CUfunction handle = NULL;
    find_kernel(driver, kernel->func, &handle);
    return (CUDA_KERNEL_NODE_PARAMS){
        handle,
        SHAPE(kernel->gridDim, kernel->blockDim, kernel->sharedMemBytes),
        kernel->kernelParams,
        kernel->extra,
        NULL,
        NULL};
}

/* clang-format off */
FORWARD(cudaGraphCreate, (cudaGraph_t *graph, unsigned flags), cuGraphCreate, graph, flags)
FORWARD(cudaGraphClone, (cudaGraph_t *clone, cudaGraph_t graph), cuGraphClone, clone, graph)
FORWARD(cudaGraphDestroy, (cudaGraph_t graph), cuGraphDestroy, graph)
FORWARD(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
        cuGraphGetNodes, graph, nodes, count)
FORWARD(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type),
        cuGraphNodeGetType, node, (CUgraphNodeType *)type)
FORWARD(cudaGraphAddDependencies,
        (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
         const cudaGraphEdgeData *edges, size_t count),
        cuGraphAddDependencies_v2, graph, from, to, (const CUgraphEdgeData *)edges, count)

FORWARD(cudaGraphAddKernelNode, (NEW_NODE, const struct cudaKernelNodeParams *kernel),
        cuGraphAddKernelNode_v2, node, graph, after, count, KERNEL(kernel))
FORWARD(cudaGraphAddMemcpyNode, (NEW_NODE, const struct cudaMemcpy3DParms *copy),
        cuGraphAddMemcpyNode, node, graph, after, count, COPY(copy))
FORWARD(cudaGraphAddMemcpyNode1D,
        (NEW_NODE, void *to, const void *from, size_t size, enum cudaMemcpyKind kind IGNORED),
        cuGraphAddMemcpyNode, node, graph, after, count, FLAT_COPY)
FORWARD(cudaGraphAddMemsetNode, (NEW_NODE, const struct cudaMemsetParams *set),
        cuGraphAddMemsetNode, node, graph, after, count, MEMSET(set))
FORWARD(cudaGraphAddHostNode, (NEW_NODE, const struct cudaHostNodeParams *host),
        cuGraphAddHostNode, node, graph, after, count, (const CUDA_HOST_NODE_PARAMS *)host)
FORWARD(cudaGraphAddChildGraphNode, (NEW_NODE, cudaGraph_t child),
        cuGraphAddChildGraphNode, node, graph, after, count, child)
FORWARD(cudaGraphAddEmptyNode, (NEW_NODE), cuGraphAddEmptyNode, node, graph, after, count)
FORWARD(cudaGraphAddEventRecordNode, (NEW_NODE, cudaEvent_t event),
        cuGraphAddEventRecordNode, node, graph, after, count, event)
FORWARD(cudaGraphAddEventWaitNode, (NEW_NODE, cudaEvent_t event),
        cuGraphAddEventWaitNode, node, graph, after, count, event)
FORWARD(cudaGraphKernelNodeSetParams,
        (cudaGraphNode_t node, const struct cudaKernelNodeParams *kernel),
        cuGraphKernelNodeSetParams_v2, node, KERNEL(kernel))

FORWARD(cudaGraphInstantiate, (cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags),
        cuGraphInstantiateWithFlags, exec, graph, flags)
FORWARD(cudaGraphInstantiateWithFlags,
        (cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags),
        cuGraphInstantiateWithFlags, exec, graph, flags)
FORWARD(cudaGraphInstantiateWithParams,
        (cudaGraphExec_t *exec, cudaGraph_t graph, cudaGraphInstantiateParams *parameters),
        cuGraphInstantiateWithParams, exec, graph, (CUDA_GRAPH_INSTANTIATE_PARAMS *)parameters)
FORWARD(cudaGraphUpload, (cudaGraphExec_t exec, cudaStream_t stream), cuGraphUpload, exec, stream)
FORWARD(cudaGraphLaunch, (cudaGraphExec_t exec, cudaStream_t stream), cuGraphLaunch, exec, stream)
FORWARD(cudaGraphExecDestroy, (cudaGraphExec_t exec), cuGraphExecDestroy, exec)
FORWARD(cudaGraphExecUpdate,
        (cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *info),
        cuGraphExecUpdate_v2, exec, graph, (CUgraphExecUpdateResultInfo *)info)

FORWARD(cudaGraphExecKernelNodeSetParams, (OLD_NODE, const struct cudaKernelNodeParams *kernel),
        cuGraphExecKernelNodeSetParams_v2, exec, node, KERNEL(kernel))
FORWARD(cudaGraphExecMemcpyNodeSetParams, (OLD_NODE, const struct cudaMemcpy3DParms *copy),
        cuGraphExecMemcpyNodeSetParams, exec, node, COPY(copy))
FORWARD(cudaGraphExecMemcpyNodeSetParams1D,
        (OLD_NODE, void *to, const void *from, size_t size, enum cudaMemcpyKind kind IGNORED),
        cuGraphExecMemcpyNodeSetParams, exec, node, FLAT_COPY)
FORWARD(cudaGraphExecMemsetNodeSetParams, (OLD_NODE, const struct cudaMemsetParams *set),
        cuGraphExecMemsetNodeSetParams, exec, node, MEMSET(set))
FORWARD(cudaGraphExecHostNodeSetParams, (OLD_NODE, const struct cudaHostNodeParams *host),
        cuGraphExecHostNodeSetParams, exec, node, (const CUDA_HOST_NODE_PARAMS *)host)
FORWARD(cudaGraphExecChildGraphNodeSetParams, (OLD_NODE, cudaGraph_t child),
        cuGraphExecChildGraphNodeSetParams, exec, node, child)
FORWARD(cudaGraphNodeSetEnabled, (OLD_NODE, unsigned enabled),
        cuGraphNodeSetEnabled, exec, node, enabled)
/* clang-format on */
