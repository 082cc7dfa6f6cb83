/* Reads logs into results. Whatever is wrong with a log goes to results->problems, and all that
 * can still be read of it is kept. */
#pragma once

#include "src/cli/logs/results.h"

#include <stdio.h>

/* Also takes a report that --json wrote. */
void results_read_log(struct results *results, FILE *log, const char *name);

/* Reads one log, or all logs in a folder and below it. A file met twice counts once: `seen`,
 * which starts as NULL, remembers them. Returns false, with errno set, if `path` cannot be read. */
bool results_read_path(struct results *results, const char *path, json_t **seen);

/* Reads the logs in a folder that belong to the launcher run `run`, or to one nested in it.
 * If `run` is NULL, reads all logs in the folder and below it. */
void results_read_run(struct results *results, const char *folder, const char *run);

/* Reads one log, if it is there and belongs to that run. */
void results_read_log_of_run(struct results *results, const char *path, const char *run);

/* A reason why the results may lack findings. */
void results_add_problem(struct results *results, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline const char *results_first_problem(const struct results *results)
{
    return json_object_iter_key(json_object_iter(results->problems));
}

/* Whether the run id is `outer_run`, or that of a run nested in it. */
bool run_is_within(const char *id, const char *outer_run);

/* Whether the log's first line names that run, or one nested in it. Rewinds the log. */
bool log_is_of_run(FILE *log, const char *run);
