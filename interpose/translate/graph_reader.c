#include "interpose/translate/graph_reader.h"

#include "interpose/driver/driver.h"
#include "interpose/driver/kernels.h"
#include "interpose/translate/newer_types.h"
#include "interpose/translate/translate.h"
#include "src/support/array.h"
#include "src/support/map.h"

#include <stdlib.h>

struct graph_node kernel_node(handle id, const CUDA_KERNEL_NODE_PARAMS *parameters)
{
    /* `kern` is only there, in the longer structure, when `func` is null. */
    struct kernel *kernel =
        kernel_of(parameters->func ? (handle)parameters->func : (handle)parameters->kern, true);
    unsigned char *arguments = malloc(kernel->argument_bytes + 1);
    struct passed_arguments passed = {parameters->kernelParams, parameters->extra, .proven = true};
    if (arguments && !kernel_pack_arguments(kernel, &passed, arguments)) {
        free(arguments);
        arguments = NULL;
    }
    return (struct graph_node){
        .id = id,
        .type = OP_KERNEL,
        .launch = {kernel,
                   arguments,
                   {parameters->gridDimX, parameters->gridDimY, parameters->gridDimZ},
                   {parameters->blockDimX, parameters->blockDimY, parameters->blockDimZ}},
    };
}

struct graph_node copy_node(handle id, const CUDA_MEMCPY3D *parameters)
{
    return (struct graph_node){.id = id, .type = OP_COPY, .transfer = transfer_from_3d(parameters)};
}

struct graph_node memset_node(handle id, const CUDA_MEMSET_NODE_PARAMS *parameters)
{
    struct region region = region_2d(parameters->dst, parameters->width * parameters->elementSize,
                                     parameters->height, parameters->pitch);
    return (struct graph_node){.id = id, .type = OP_MEMSET, .transfer.destination = region};
}

/* A node whose work cannot be read, such as a conditional, comes back as OP_OTHER. */
static struct graph_node read_node(CUgraphNode node, CUgraphNodeType type)
{
    const handle id = (handle)node;
    union {
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS memset;
        CUDA_MEM_ALLOC_NODE_PARAMS alloc;
        CUdeviceptr freed;
        CUevent event;
    } got;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        if (DRIVER_ASK(kernel_node, node, &got.kernel) == CUDA_SUCCESS)
            return kernel_node(id, &got.kernel);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        if (DRIVER_ASK(copy_node, node, &got.copy) == CUDA_SUCCESS)
            return copy_node(id, &got.copy);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        if (DRIVER_ASK(memset_node, node, &got.memset) == CUDA_SUCCESS)
            return memset_node(id, &got.memset);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        if (DRIVER_ASK(record_node, node, &got.event) == CUDA_SUCCESS)
            return (struct graph_node){id, OP_EVENT_RECORD, .event = (handle)got.event};
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        if (DRIVER_ASK(wait_node, node, &got.event) == CUDA_SUCCESS)
            return (struct graph_node){id, OP_EVENT_WAIT, .event = (handle)got.event};
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        if (DRIVER_ASK(alloc_node, node, &got.alloc) == CUDA_SUCCESS)
            return (struct graph_node){id, OP_ALLOC, .address = got.alloc.dptr,
                                       .size = got.alloc.bytesize};
        break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        if (DRIVER_ASK(free_node, node, &got.freed) == CUDA_SUCCESS)
            return (struct graph_node){id, OP_FREE, .address = got.freed};
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        return (struct graph_node){.id = id, .type = OP_HOST_FUNCTION};
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return (struct graph_node){.id = id, .type = OP_ENQUEUE};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return (struct graph_node){.id = id, .type = OP_SIGNAL};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return (struct graph_node){.id = id, .type = OP_WAIT_UNSEEN};
    default:
        break;
    }
    return (struct graph_node){.id = id, .type = OP_OTHER};
}

void graph_copy_add(struct graph_copy *copy, struct graph_node node)
{
    if (!ARRAY_RESERVE(copy->nodes, copy->node_count + 1, copy->node_capacity)) {
        free((void *)node.launch.arguments);
        copy->incomplete = true;
        return;
    }
    copy->nodes[copy->node_count++] = node;
}

static void add_edge(struct graph_copy *copy, size_t from, size_t to)
{
    if (!ARRAY_RESERVE(copy->edges, copy->edge_count + 1, copy->edge_capacity)) {
        copy->incomplete = true;
        return;
    }
    copy->edges[copy->edge_count++] = (struct graph_edge){(uint32_t)from, (uint32_t)to};
}

/* The nodes that one of the driver's became: just one, unless it holds a child graph. */
struct span {
    size_t entry, exit;
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests its graphs
static struct span add_driver_node(struct graph_copy *copy, CUgraphNode node)
{
    const size_t entry = copy->node_count;
    CUgraphNodeType type;
    CUgraph child;
    if (DRIVER_ASK(node_type, node, &type) != CUDA_SUCCESS) {
        copy->incomplete = true;
    } else if (type != CU_GRAPH_NODE_TYPE_GRAPH ||
               DRIVER_ASK(child_node, node, &child) != CUDA_SUCCESS) {
        graph_copy_add(copy, read_node(node, type));
    } else {
        graph_copy_add(copy, (struct graph_node){.id = (handle)node, .type = OP_ENQUEUE});
        graph_copy_read(copy, child);
        const size_t exit = copy->node_count;
        /* Handles are aligned pointers, so this id is no other node's. */
        graph_copy_add(copy, (struct graph_node){.id = (handle)node + 1, .type = OP_ENQUEUE});
        add_edge(copy, entry, exit);
        for (size_t inner = entry + 1; inner < exit; inner++) {
            add_edge(copy, entry, inner);
            add_edge(copy, inner, exit);
        }
        return (struct span){entry, exit};
    }
    return (struct span){entry, entry};
}

/* The older call refuses a graph that has programmatic edges. */
static bool get_edges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, void *data, size_t *count)
{
    if (driver.graph_edges_with_data)
        return driver.graph_edges_with_data(graph, from, to, data, count) == CUDA_SUCCESS;
    return DRIVER_ASK(graph_edges, graph, from, to, count) == CUDA_SUCCESS;
}

static bool add_edges(struct graph_copy *copy, CUgraph graph, const struct map *spans)
{
    size_t count = 0;
    if (!get_edges(graph, NULL, NULL, NULL, &count))
        return false;
    if (count == 0)
        return true;
    CUgraphNode *from = calloc(count, 2 * sizeof(CUgraphNode) + EDGE_DATA_BYTES);
    if (!from)
        return false;
    CUgraphNode *to = from + count;
    bool ok = get_edges(graph, from, to, to + count, &count);
    for (size_t i = 0; ok && i < count; i++) {
        const struct span *first = map_get(spans, (handle)from[i]);
        const struct span *second = map_get(spans, (handle)to[i]);
        ok = first && second;
        if (ok)
            add_edge(copy, first->exit, second->entry);
    }
    free(from);
    return ok;
}

// NOLINTNEXTLINE(misc-no-recursion)
void graph_copy_read(struct graph_copy *copy, CUgraph graph)
{
    size_t count = 0;
    bool ok = DRIVER_ASK(graph_nodes, graph, NULL, &count) == CUDA_SUCCESS;
    CUgraphNode *nodes = calloc(count + 1, sizeof(CUgraphNode));
    struct span *spans = calloc(count + 1, sizeof *spans);
    struct map span_of = {0};
    ok = ok && nodes && spans &&
         (count == 0 || driver.graph_nodes(graph, nodes, &count) == CUDA_SUCCESS);
    for (size_t i = 0; ok && i < count; i++) {
        spans[i] = add_driver_node(copy, nodes[i]);
        ok = map_put(&span_of, (handle)nodes[i], &spans[i]);
    }
    if (!ok || !add_edges(copy, graph, &span_of))
        copy->incomplete = true;
    map_free(&span_of);
    free(spans);
    free(nodes);
}

void graph_copy_free(struct graph_copy *copy)
{
    for (size_t i = 0; i < copy->node_count; i++)
        free((void *)copy->nodes[i].launch.arguments);
    free(copy->nodes);
    free(copy->edges);
    *copy = (struct graph_copy){0};
}
