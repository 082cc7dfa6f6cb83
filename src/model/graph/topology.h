/* The order that a graph's edges put on its nodes. */
#pragma once

#include "src/model/operation.h"

struct topology {
    uint32_t *sorted; /* each node comes after those that it depends on */

    /* The nodes are split into chains, as if onto streams, and each gets a vector clock.
     * `clocks` is NULL if there is one chain, or too many. */
    uint32_t *chain, *clocks;
    size_t width;
};

/* Returns false, with nothing to free, if memory runs out or the edges form a cycle. */
bool topology_build(struct topology *topology, size_t node_count, const struct graph_edge *edges,
                    size_t edge_count);
void topology_free(struct topology *topology);

static inline bool topology_forks(const struct topology *topology)
{
    return topology->clocks;
}

/* Whether neither node depends on the other. Only for a topology that forks. */
bool topology_unordered(const struct topology *topology, uint32_t a, uint32_t b);

/* Sorts `node` before all that it does not depend on. Only for a topology that forks. */
void topology_bring_forward(struct topology *topology, size_t node_count, uint32_t node);
