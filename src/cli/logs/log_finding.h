/* Turns a log's `finding` or `variant` line into a record. */
#pragma once

#include "src/cli/logs/results.h"

/* Its strings are the results'. Free it with record_free. */
struct record record_from_log(struct results *results, const json_t *finding);
