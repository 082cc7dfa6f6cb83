/* Executable graphs. The caller holds the engine lock. */
#pragma once

#include "src/model/graph/captures.h"
#include "src/model/graph/topology.h"
#include "src/model/memory/accesses.h"

/* An address in a node, with the allocation that it lay in when the node was set. A graph keeps
 * its addresses, so each launch must check that those allocations still live. */
struct node_address {
    struct allocation *allocation; /* referenced */
    uintptr_t address;
    struct use use;
};

struct node {
    struct graph_node work; /* it owns the arguments, and its regions are normalized */
    bool disabled;
    const char *api; /* the captured call, or else the sort of node */
    stack_id stack;  /* 0 unless it was captured */
    struct node_address *addresses;
    size_t address_count, address_capacity;
    bool freed_checked; /* the launch in progress has reported its use of freed memory */
    bool unowned_source, unowned_destination; /* host memory that the program can unmap unseen */
    bool source_hashed; /* `source_hash` is from the capture, and there has been no launch since */
    uint64_t source_hash;
};

struct graph {
    unsigned references;
    struct node *nodes;
    size_t node_count;
    struct map by_id;
    struct topology topology;
    struct point last_launch; /* a launch follows the one before it, on whatever stream */
    bool branches_checked;    /* its parallel branches have been compared since the last change */
};

struct graphs {
    struct map by_handle;
    size_t node_count;
};

/* Applies an OP_GRAPH_INSTANTIATE or OP_GRAPH_UPDATE. If that fails, the graph is unknown. */
void graphs_set(struct graphs *graphs, struct memory *memory, const struct captures *captures,
                const struct operation *op);
void graphs_remove(struct graphs *graphs, struct memory *memory, handle id);

/* The node takes the work, and keeps its id. */
void graph_set_node(struct graph *graph, struct memory *memory, const struct captures *captures,
                    struct node *node, const struct graph_node *work);

void graph_release(struct graph *graph, struct memory *memory);
