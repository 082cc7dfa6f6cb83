/* Runs cases under the launcher, many at a time. */
#pragma once

#include "tests/cases/header.h"
#include "tests/support/run.h"

enum level { BY_DEFAULT, THOROUGH, EXACT };

/* One way to run a case. */
struct trial {
    const struct test_case *test_case;
    enum level level;
    bool bug;
    bool gpu, shared_runtime;
    bool batched; /* in one process with like scenarios of its file */
};

/* The severity that the bug must have in this trial. NULL if there is no such trial. */
const char *trial_severity(struct trial trial);

/* Whether the fix may give a warning in this trial. */
bool trial_may_warn(struct trial trial);

/* Why the trial cannot run on this machine, or NULL. */
const char *trial_obstacle(struct trial trial);

/* Notes that the trial's result will be needed. */
void trial_plan(struct trial trial);

/* Runs all that is planned, if this trial has not run yet, and logs its command and output. */
struct run trial_result(struct trial trial);
