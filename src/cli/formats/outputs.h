/* The files that --json, --junit, --sarif, --html and --gen-suppressions write. */
#pragma once

#include "src/cli/logs/results.h"

/* What a subcommand knows beyond the logs. */
struct conclusion {
    const struct options *options;
    const struct results *results;
    json_t *tests;      /* [{"name", "failed", "message"}]: each ctest test, or the one command */
    bool per_test;      /* the tests' names are the logs' labels */
    json_t *comparison; /* what compare adds to the JSON, or NULL */
    int exit_status;
};

/* A new member for `tests`. `message` may be NULL. */
json_t *test_result(const char *name, bool failed, const char *message);

/* Before a run that may take hours: dies if a file could not be written. Changes no file. */
void outputs_check(const struct options *options);

/* Removes an earlier run's results, which would pass for this one's if it were killed. Spares a
 * file that is among `operands`. */
void outputs_withdraw(const struct options *options, char *const *operands);

/* Says why, and returns false, if a file cannot be written. */
bool outputs_write(const struct conclusion *conclusion);

void format_json(struct text *out, const struct conclusion *conclusion);
void format_junit(struct text *out, const struct conclusion *conclusion);
void format_sarif(struct text *out, const struct conclusion *conclusion);
void format_html(struct text *out, const struct conclusion *conclusion);

/* The summary as a new JSON object. */
json_t *totals_json(const struct totals *totals);

/* As new arrays: the processes, and the members of a set. */
json_t *processes_json(const struct results *results);
json_t *keys_json(json_t *set);
