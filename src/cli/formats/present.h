/* Merged results as text on standard error. */
#pragma once

#include "src/cli/launch/invocation.h"

/* Something worth knowing that is no finding. --quiet hides it. */
void note(const struct options *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The finding in full, and where it was seen if more than one process was checked. */
void present_entry(const struct results *results, const struct results_entry *entry);

/* Errors first. */
void present_findings(const struct results *results,
                      bool (*wanted)(const struct results_entry *entry));

/* One line: "error: race in read_back src/io.cu:14". */
void describe_entry(struct text *out, const struct results_entry *entry);

/* What the processes noted, for when their own output was not shown. */
void present_notes(const struct invocation *invocation);

/* Damaged logs, and processes that did not finish. */
void present_problems(const struct invocation *invocation);

/* What only the whole run shows: no CUDA call, and suppressions that matched nothing. */
void present_whole_run(const struct invocation *invocation);

void present_totals(const struct invocation *invocation);
