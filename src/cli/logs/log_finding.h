/* Turns a log's `finding` line into an entry of the results. */
#pragma once

#include "src/cli/logs/results.h"

/* Members of a log line. A missing or mistyped one gives NULL or 0. */
const char *line_string(const json_t *object, const char *key);
uint64_t line_count(const json_t *object, const char *key);
int line_int(const json_t *object, const char *key);

/* The index of the entry that the finding folds into, which is added if it is new. */
size_t results_fold_finding(struct results *results, const json_t *finding);
