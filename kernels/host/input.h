/* Seeded random input. */
#pragma once

#include "kernels/jobs.h"

uint64_t random_next(struct run *run);
uint32_t random_below(struct run *run, uint32_t limit);

/* Zeroed but for the last offset, which says how many characters it has room for. */
struct table table_new(uint32_t rows, uint32_t chars);
struct table table_random(struct run *run, uint32_t rows, uint32_t longest_string);
void table_free(const struct table *table);

/* Whether `whole` holds all the rows of `part`, from row `first` on. */
bool table_contains(const struct table *whole, uint32_t first, const struct table *part);
