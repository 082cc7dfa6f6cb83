/* --thorough: judges a launch that is not recorded by what was learned. All of these run within a
 * turn, and go by the launch's likeness. */
#pragma once

#include "src/engine/submission.h"

static inline bool prediction_is_possible(const struct launch *launch)
{
    return launch->likeness.origin && launch->likeness.origin->core;
}

/* Starts to fetch what prediction_touch will read. The launch has its origin. */
void prediction_prefetch(const struct launch *launch);

/* Tells the submission what the launch is expected to touch. */
void prediction_touch(struct submission *submission, const struct launch *launch);
