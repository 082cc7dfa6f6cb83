/* Runs a program under the launcher and queries its --json result. In every query, NULL for
 * `kind` or `severity` matches all, and a missing result or key gives -1, NULL or false. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "tests/support/run.h"

/* Runs `streamsan --json=FILE ARGUMENTS`, as in run_checked("--expect=legacy -- %s", program). */
struct run run_checked(const char *arguments, ...) __attribute__((format(printf, 1, 2)));

/* The same after `prefix`: variable settings, or a command such as `env -i`. */
struct run run_checked_with(const char *prefix, const char *arguments, ...)
    __attribute__((format(printf, 2, 3)));

/* Parses a file. The value lives until the program ends. */
json_t *read_json(const char *path);

/* A number from the summary, such as "calls" or "errors". */
long summary_value(const struct run *run, const char *key);

/* Distinct findings; repeats of one count once. */
int count_findings(const struct run *run, const char *kind, const char *severity);

/* The first such finding with `function` (a substring; NULL for any) in one of its backtraces. */
json_t *find_finding(const struct run *run, const char *kind, const char *severity,
                     const char *function);

/* The first frame, in any of a finding's backtraces, whose function's name holds `function`. */
json_t *find_frame(const json_t *finding, const char *function);
/* The same, in the finding's other call paths. */
json_t *find_frame_in_variants(const json_t *finding, const char *function);
json_t *find_frame_in(const json_t *operation, const char *function);

/* A finding's operation, or NULL. */
json_t *operation_of(const json_t *finding, size_t index);

/* A member of a finding, operation or frame. string_of gives "" if there is none. */
const char *string_of(const json_t *object, const char *key);
long number_of(const json_t *object, const char *key);
