/* --thorough: draws lessons from recordings. */
#pragma once

#include "src/engine/turn.h"

/* The episode's recording has arrived, or failed. */
void studying_learn(struct turn *turn, const struct episode *episode);
