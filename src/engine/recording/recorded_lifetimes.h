/* Whether the bytes that a launch was recorded to touch were allocated when it was submitted. */
#pragma once

#include "src/engine/turn.h"

/* `inferred` is the footprint that its arguments had suggested. */
void recorded_lifetimes_check(struct turn *turn, const struct episode *episode,
                              const struct footprint *inferred);
