/* --thorough: a suspicion is a conflict that rests on what was learned of a launch, not on its
 * recording. It is held back while both sides are recorded again, which makes it an error if it
 * recurs. All of these run within a turn. */
#pragma once

#include "src/engine/turn.h"

/* Takes the suspicions out of the turn's outbox. The drafts that stay settle earlier ones. */
void suspicions_hold_back(struct turn *turn);

/* Stops recording for the suspicions that have had their chance to recur. */
void suspicions_expire(struct model *model);

/* At the end: those that never recurred, and that no recording has belied, become warnings. */
void suspicions_release(struct turn *turn);
