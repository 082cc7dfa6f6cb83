/* One command run with legacy and with per-thread default streams, and what differs. */
#pragma once

#include "src/cli/launch/invocation.h"

/* How some runs of one command ended. */
struct trials {
    int runs, failures;
    json_t *endings; /* description -> how often */
    struct ending first_failure;
    int first_failed_round;
    struct text failure_output; /* the end of what that run printed, if it was held back */
};

struct mode_runs {
    struct command command;
    struct trials checked, bare;
};

struct comparison {
    /* Set before running. */
    struct invocation *invocation;
    struct mode_runs sides[STREAM_MODE_COUNT]; /* their commands */
    bool one_build;                            /* --default-stream makes the difference */
    bool hold_output;      /* show the program's output only for its first failure */
    bool failure_expected; /* so it needs no run without the checker */

    json_t *modes_by_fingerprint;   /* bit 1 << mode */
    const struct process *obstacle; /* why one build cannot tell, or NULL */
    struct ending stop;             /* why the runs were cut short; status 0 if they were not */
};

void comparison_run(struct comparison *comparison);

/* Whether the finding is in one mode alone, and the program may not be the reason. */
bool comparison_is_unproven(const struct comparison *comparison, const struct results_entry *entry);

/* Whether the finding, by its fingerprint, is a proven difference of this mode; STREAM_MODE_NONE
 * asks whether both have it. */
bool comparison_only_in(const struct comparison *comparison, const struct results_entry *entry,
                        enum stream_mode mode);
size_t comparison_count_only_in(const struct comparison *comparison, enum stream_mode mode);

/* How many runs of one side made any finding. */
int comparison_runs_with_findings(const struct comparison *comparison, enum stream_mode mode);

/* The process that keeps one build from telling how the modes differ, or NULL. */
const struct process *comparison_find_obstacle(const struct comparison *comparison);

bool comparison_statuses_agree(const struct comparison *comparison);
bool comparison_agrees(const struct comparison *comparison);
bool comparison_fails(const struct comparison *comparison);

/* Appends one sentence. */
void comparison_verdict(const struct comparison *comparison, struct text *out);

/* The verdict, the findings that differ, the table, and the rest. */
void comparison_present(const struct comparison *comparison);

json_t *comparison_json(const struct comparison *comparison);

/* The --shake seed of a round, from 1. */
static inline uint64_t seed_of_round(const struct options *options, int round)
{
    return options->shake_seed + (uint64_t)(round - 1);
}
