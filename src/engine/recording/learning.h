/* --thorough: chooses the launches to record, learns from their recordings, and judges all other
 * launches by what was learned. All of these run within a turn. */
#pragma once

#include "src/engine/submission.h"

/* Before a launch, or a graph's kernel node, is forwarded. The launch has its shape. */
bool learning_wants_recording(struct turn *turn, const struct launch *launch, stack_id stack);

/* The origin of a launch that can be judged by what was learned, else NULL. */
const struct origin *learning_origin(const struct model *model, const struct launch *launch,
                                     stack_id stack);

/* Tells the submission what a launch that is not recorded is expected to touch. */
void learning_predict(struct submission *submission, const struct launch *launch,
                      const struct origin *origin);

/* The episode's recording has arrived, or failed. */
void learning_study(struct turn *turn, const struct episode *episode);
