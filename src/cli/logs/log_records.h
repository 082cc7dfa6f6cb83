/* What each type of a log's records means. They are given in order, and add up to processes. */
#pragma once

#include "src/cli/logs/results.h"

struct reading;

/* Starts on the records of the file `name`. */
struct reading *reading_begin(struct results *results, const char *name);

/* Returns false if the record holds a count that is no number. */
bool reading_take(struct reading *reading, const json_t *line);

/* Adds the last process, and frees the reading. Returns whether any `process` record came. */
bool reading_end(struct reading *reading);
