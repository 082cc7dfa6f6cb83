#include "kernels/host/input.h"

#include <stdlib.h>
#include <string.h>

/* SplitMix64. */
uint64_t random_next(struct run *run)
{
    uint64_t mixed = run->random += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint32_t random_below(struct run *run, uint32_t limit)
{
    return (uint32_t)(random_next(run) % limit);
}

struct table table_new(uint32_t rows, uint32_t chars)
{
    struct table table = {
        .rows = rows,
        .values = allocate(rows, sizeof *table.values),
        .validity = allocate(validity_words(rows), sizeof *table.validity),
        .strings.offsets = allocate(rows + 1, sizeof *table.strings.offsets),
        .strings.chars = allocate(chars, 1),
    };
    table.strings.offsets[rows] = chars;
    return table;
}

struct table table_random(struct run *run, uint32_t rows, uint32_t longest_string)
{
    struct table table = table_new(rows, rows * longest_string);
    uint32_t chars = 0;
    for (uint32_t row = 0; row < rows; row++) {
        table.values[row] = (int64_t)random_next(run);
        table.validity[row / 32] |= (uint32_t)(random_below(run, 4) > 0) << row % 32;
        for (uint32_t left = random_below(run, longest_string + 1); left; left--)
            table.strings.chars[chars++] = (char)('a' + random_below(run, 26));
        table.strings.offsets[row + 1] = chars;
    }
    return table;
}

void table_free(const struct table *table)
{
    free(table->values);
    free(table->validity);
    free(table->strings.offsets);
    free(table->strings.chars);
}

static bool is_valid(const struct table *table, uint32_t row)
{
    return table->validity[row / 32] & 1U << row % 32;
}

bool table_contains(const struct table *whole, uint32_t first, const struct table *part)
{
    const uint32_t *outer = whole->strings.offsets + first, *inner = part->strings.offsets;
    for (uint32_t row = 0; row < part->rows; row++)
        if (whole->values[first + row] != part->values[row] ||
            is_valid(whole, first + row) != is_valid(part, row) ||
            outer[row + 1] - outer[0] != inner[row + 1])
            return false;
    /* A wrong offset must not lead outside the characters. */
    return inner[0] == 0 && outer[part->rows] <= whole->strings.offsets[whole->rows] &&
           outer[0] <= outer[part->rows] &&
           !memcmp(whole->strings.chars + outer[0], part->strings.chars, inner[part->rows]);
}
