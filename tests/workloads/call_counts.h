/* Calls per driver function, as the checker and as CUPTI counted them. Each table is a JSON object
 * from a function's name to its count, and lives until the program ends. */
#pragma once

#include <jansson.h>

/* The sum over all the logs in a folder. */
json_t *counts_from_logs(const char *folder);

/* Empty if the file is missing. */
json_t *counts_from_cupti(const char *path);

/* Prints each hooked driver function whose counts disagree, and returns how many there are.
 * `same_run` is CUPTI's count in the checked run, the only witness for a polled function. It also
 * holds the checker's own queries, so for those the count in the `bare_run` decides. */
int count_differences(const json_t *checker, const json_t *same_run, const json_t *bare_run);
