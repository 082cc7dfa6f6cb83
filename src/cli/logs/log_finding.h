/* Turns a log's `finding` line into an entry of the results. */
#pragma once

#include "src/cli/logs/results.h"

/* The index of the entry that the finding merges into, which is added if it is new. */
size_t results_merge_finding(struct results *results, const json_t *finding);
