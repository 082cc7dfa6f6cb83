#include "interpose/intrusive/exact/module/runs.h"

#include <stdlib.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const struct byte_run *from, struct byte_run *to, size_t count,
                          unsigned shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(run_block(&from[i]) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(run_block(&from[i]) >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: a kernel that scatters sends up to millions of runs, and with qsort the host takes
 * longer than the device did. Returns whichever of the two arrays holds the result. */
static const struct byte_run *sort_by_address(struct byte_run *runs, struct byte_run *spare,
                                              size_t count)
{
    word64 differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= run_block(&runs[i]) ^ run_block(&runs[0]);
    for (unsigned shift = 0; differing >> shift; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS == 0)
            continue;
        sort_by_digit(runs, spare, count, shift);
        struct byte_run *sorted = spare;
        spare = runs;
        runs = sorted;
    }
    return runs;
}

/* `latest` has a place for each node and mode. */
static size_t join(const struct byte_run *runs, size_t run_count, const handle *nodes,
                   struct touched **latest, struct touched *touched)
{
    size_t count = 0;
    for (const struct byte_run *run = runs; run < runs + run_count; run++) {
        struct touched next = {.address = run_block(run) * BLOCK_BYTES,
                               .mask = run->mask,
                               .repeats = run->repeats,
                               .mode = (enum access_mode)key_mode(run->key),
                               .node = nodes[key_node(run->key)]};
        struct touched **last = &latest[key_node(run->key) * MODES + next.mode];
        if (*last && (*last)->mask == next.mask &&
            (*last)->address + (*last)->repeats * BLOCK_BYTES == next.address) {
            (*last)->repeats += next.repeats;
        } else {
            touched[count] = next;
            *last = &touched[count++];
        }
    }
    return count;
}

enum gap runs_to_touched(struct byte_run *runs, size_t run_count, const handle *nodes,
                         size_t node_count, struct touched **touched, size_t *count)
{
    *touched = NULL;
    *count = 0;
    if (run_count == 0)
        return GAP_NONE;
    for (size_t i = 0; i < run_count; i++)
        if (key_node(runs[i].key) >= node_count)
            return GAP_UNKNOWN_NODE;
    struct byte_run *spare = malloc(run_count * sizeof *spare);
    struct touched **latest = calloc(node_count * MODES, sizeof *latest);
    struct touched *joined = spare && latest ? malloc(run_count * sizeof *joined) : NULL;
    if (joined) {
        *count = join(sort_by_address(runs, spare, run_count), run_count, nodes, latest, joined);
        struct touched *trimmed = *count ? realloc(joined, *count * sizeof *joined) : NULL;
        *touched = trimmed ? trimmed : joined;
    }
    free(spare);
    free(latest);
    return *touched ? GAP_NONE : GAP_HOST_MEMORY;
}
