/* Reads a graph's nodes and edges back from the driver. */
#pragma once

#include "src/model/operation.h"

#include <cuda.h>

/* Start from {0}. It owns its nodes' kernel arguments. */
struct graph_copy {
    struct graph_node *nodes;
    struct graph_edge *edges;
    size_t node_count, edge_count, node_capacity, edge_capacity;
    bool incomplete; /* a query failed or memory ran out */
};

/* Adds the whole of `graph`, child graphs included. */
void graph_copy_read(struct graph_copy *copy, CUgraph graph);

/* Adds one node. */
void graph_copy_add(struct graph_copy *copy, struct graph_node node);
void graph_copy_free(struct graph_copy *copy);

/* Nodes from parameters that the driver has accepted. */
struct graph_node kernel_node(handle id, const CUDA_KERNEL_NODE_PARAMS *parameters);
struct graph_node copy_node(handle id, const CUDA_MEMCPY3D *parameters);
struct graph_node memset_node(handle id, const CUDA_MEMSET_NODE_PARAMS *parameters);
