#include "src/model/graph/topology.h"

#include "src/model/limits.h"

#include <stdlib.h>
#include <string.h>

/* Node n's successors are targets[first[n]] up to targets[first[n + 1]]. */
struct successors {
    uint32_t *first, *targets;
};

static bool list_successors(struct successors *out, size_t node_count,
                            const struct graph_edge *edges, size_t edge_count)
{
    out->first = model_calloc(node_count + 2, sizeof *out->first);
    out->targets = model_calloc(edge_count, sizeof *out->targets);
    if (!out->first || !out->targets)
        return false;
    for (size_t i = 0; i < edge_count; i++) {
        if (edges[i].from >= node_count || edges[i].to >= node_count)
            return false;
        out->first[edges[i].from + 2]++;
    }
    for (size_t n = 0; n < node_count; n++)
        out->first[n + 2] += out->first[n + 1];
    for (size_t i = 0; i < edge_count; i++)
        out->targets[out->first[edges[i].from + 1]++] = edges[i].to;
    return true;
}

static bool sort_nodes(uint32_t *sorted, size_t node_count, const struct successors *successors)
{
    uint32_t *waiting = model_calloc(node_count, sizeof *waiting);
    if (!waiting)
        return false;
    for (size_t i = 0; i < successors->first[node_count]; i++)
        waiting[successors->targets[i]]++;
    size_t count = 0;
    for (uint32_t n = 0; n < node_count; n++)
        if (!waiting[n])
            sorted[count++] = n;
    for (size_t done = 0; done < count; done++) {
        uint32_t node = sorted[done];
        for (size_t i = successors->first[node]; i < successors->first[node + 1]; i++)
            if (!--waiting[successors->targets[i]])
                sorted[count++] = successors->targets[i];
    }
    free(waiting);
    return count == node_count;
}

static void join_clock(uint32_t *clock, const uint32_t *other, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (clock[i] < other[i])
            clock[i] = other[i];
}

/* Each node extends the first chain whose end it follows. The row after the last node's holds the
 * chains' lengths. Returns false if `width` chains are too few. */
static bool fill_clocks(struct topology *topology, size_t node_count,
                        const struct successors *successors)
{
    size_t width = topology->width;
    uint32_t *lengths = &topology->clocks[node_count * width];
    for (size_t at = 0; at < node_count; at++) {
        uint32_t node = topology->sorted[at], chain = 0, *clock = &topology->clocks[node * width];
        while (chain < width && clock[chain] != lengths[chain])
            chain++;
        if (chain == width)
            return false;
        topology->chain[node] = chain;
        clock[chain] = ++lengths[chain];
        for (size_t i = successors->first[node]; i < successors->first[node + 1]; i++)
            join_clock(&topology->clocks[successors->targets[i] * width], clock, width);
    }
    return true;
}

static void find_chains(struct topology *topology, size_t node_count,
                        const struct successors *successors)
{
    for (topology->width = 1; !limit_is_full(LIMIT_GRAPH_ORDER, node_count * topology->width);
         topology->width *= 4) {
        topology->clocks = model_calloc((node_count + 1) * topology->width, sizeof(uint32_t));
        bool fits = !topology->clocks || fill_clocks(topology, node_count, successors);
        if (fits && topology->width > 1)
            return;
        free(topology->clocks);
        topology->clocks = NULL;
        if (fits)
            return;
    }
}

bool topology_build(struct topology *topology, size_t node_count, const struct graph_edge *edges,
                    size_t edge_count)
{
    struct successors successors = {0};
    *topology = (struct topology){.sorted = model_calloc(node_count, sizeof(uint32_t)),
                                  .chain = model_calloc(node_count, sizeof(uint32_t))};
    bool built = topology->sorted && topology->chain &&
                 list_successors(&successors, node_count, edges, edge_count) &&
                 sort_nodes(topology->sorted, node_count, &successors);
    if (built)
        find_chains(topology, node_count, &successors);
    else
        topology_free(topology);
    free(successors.first);
    free(successors.targets);
    return built;
}

void topology_free(struct topology *topology)
{
    free(topology->sorted);
    free(topology->chain);
    free(topology->clocks);
    *topology = (struct topology){0};
}

static bool precedes(const struct topology *topology, uint32_t earlier, uint32_t later)
{
    const uint32_t *column = &topology->clocks[topology->chain[earlier]];
    return column[earlier * topology->width] <= column[later * topology->width];
}

bool topology_unordered(const struct topology *topology, uint32_t a, uint32_t b)
{
    return !precedes(topology, a, b) && !precedes(topology, b, a);
}

void topology_bring_forward(struct topology *topology, size_t node_count, uint32_t node)
{
    uint32_t *others = model_calloc(node_count, sizeof *others);
    if (!others)
        return;
    size_t kept = 0, moved = 0;
    for (size_t i = 0; i < node_count; i++) {
        uint32_t each = topology->sorted[i];
        if (precedes(topology, each, node))
            topology->sorted[kept++] = each;
        else
            others[moved++] = each;
    }
    memcpy(topology->sorted + kept, others, moved * sizeof *others);
    free(others);
}
