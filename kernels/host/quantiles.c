/* Input and reference for group-by quantiles: one comparison sort of all the rows. */
#include "kernels/host/input.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_PER_GROUP = 200, RARE_GROUPS = 2 };

struct row {
    uint32_t key;
    double value;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static bool group_matches(const struct row *sorted, uint32_t size, const double *quantiles)
{
    for (uint32_t i = 0; i < QUANTILES; i++) {
        if (!size) {
            if (!isnan(quantiles[i]))
                return false;
            continue;
        }
        const uint32_t steps = QUANTILES - 1, scaled = i * (size - 1);
        const uint32_t below = scaled / steps, past = scaled % steps;
        const double above = past ? sorted[below + 1].value : 0;
        const double expected = (sorted[below].value * (steps - past) + above * past) / steps;
        if (!(fabs(quantiles[i] - expected) < 1e-9))
            return false;
    }
    return true;
}

static bool matches_reference(const struct grouped_values *input, const double *quantiles)
{
    struct row *rows = allocate(input->rows, sizeof *rows);
    for (uint32_t i = 0; i < input->rows; i++)
        rows[i] = (struct row){input->keys[i], input->values[i]};
    qsort(rows, input->rows, sizeof *rows, compare_rows);

    bool matches = true;
    for (uint32_t key = 0, end = 0; key < input->groups; key++) {
        const uint32_t first = end;
        while (end < input->rows && rows[end].key == key)
            end++;
        matches &= group_matches(rows + first, end - first, quantiles + (size_t)key * QUANTILES);
    }
    free(rows);
    return matches;
}

bool check_quantiles(struct run *run)
{
    const uint32_t common_groups = run->rows / ROWS_PER_GROUP + 1;
    const struct grouped_values input = {
        .rows = run->rows,
        .groups = RARE_GROUPS + common_groups,
        .keys = allocate(run->rows, sizeof *input.keys),
        .values = allocate(run->rows, sizeof *input.values),
    };
    /* Group 0 has one row and group 1 none. The values are few enough to tie. */
    for (uint32_t row = 0; row < input.rows; row++) {
        input.keys[row] = row ? RARE_GROUPS + random_below(run, common_groups) : 0;
        input.values[row] = random_below(run, 2000) / 7.0 - 100;
    }

    double *quantiles = allocate(input.groups, QUANTILES * sizeof *quantiles);
    gpu_quantiles(run, &input, quantiles);

    const bool matches = matches_reference(&input, quantiles);
    free(quantiles);
    free(input.keys);
    free(input.values);
    return matches;
}
