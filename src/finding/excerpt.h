/* The frames of a backtrace that are worth showing. */
#pragma once

#include "src/finding/sides.h"

enum { EXCERPT_FRAMES = 6 };

/* Indexes of frames, the most telling first: the site, the program's own line, the public function
 * that this line called, and then the callers. */
struct excerpt {
    size_t frames[EXCERPT_FRAMES];
    size_t count;
};

struct excerpt excerpt_of(const struct side *side);

/* Whether the frame is among the excerpt's first `most`. */
bool excerpt_has(const struct excerpt *excerpt, size_t most, size_t frame);
