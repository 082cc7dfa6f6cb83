/* Input and reference for split and concat. Both are checked row by row against their input. */
#include "kernels/host/input.h"

#include <stdlib.h>

enum { PARTS = 6, LONGEST_STRING = 24 };

/* Cuts the rows at random places, leaving one part empty. */
static void choose_bounds(struct run *run, uint32_t bounds[PARTS + 1])
{
    bounds[0] = 0;
    for (uint32_t i = 1; i < PARTS; i++) {
        const uint32_t left = run->rows - bounds[i - 1];
        bounds[i] = bounds[i - 1] + (i == PARTS / 2 ? 0 : random_below(run, left / 2 + 1));
    }
    bounds[PARTS] = run->rows;
}

static bool split_matches(struct run *run, uint32_t longest_string)
{
    const struct table input = table_random(run, run->rows, longest_string);
    uint32_t bounds[PARTS + 1];
    choose_bounds(run, bounds);

    struct packed_table parts[PARTS];
    gpu_split(run, &input, bounds, PARTS, parts);

    bool matches = true;
    for (uint32_t i = 0; i < PARTS; i++) {
        matches &= parts[i].table.rows == bounds[i + 1] - bounds[i] &&
                   table_contains(&input, bounds[i], &parts[i].table);
        free(parts[i].buffer);
    }
    table_free(&input);
    return matches;
}

bool check_split(struct run *run)
{
    const bool all_empty_matches = split_matches(run, 0);
    return split_matches(run, LONGEST_STRING) && all_empty_matches;
}

bool check_concat(struct run *run)
{
    uint32_t bounds[PARTS + 1], chars = 0;
    choose_bounds(run, bounds);
    struct table inputs[PARTS];
    for (uint32_t i = 0; i < PARTS; i++) {
        inputs[i] = table_random(run, bounds[i + 1] - bounds[i], i == 1 ? 0 : LONGEST_STRING);
        chars += inputs[i].strings.offsets[inputs[i].rows];
    }

    const struct table output = table_new(run->rows, chars);
    gpu_concat(run, inputs, PARTS, &output);

    bool matches = output.strings.offsets[output.rows] == chars;
    for (uint32_t i = 0; i < PARTS; i++) {
        matches = matches && table_contains(&output, bounds[i], &inputs[i]);
        table_free(&inputs[i]);
    }
    table_free(&output);
    return matches;
}
