/* --timeline: the calls around an ordering finding, for the picture that --html draws of it.
 * docs/formats.md describes the JSON. */
#pragma once

#include "src/engine/turn.h"
#include "src/support/text.h"

/* Adds the turn's successful call to the journal. It may let go of the lock meanwhile. */
void timeline_note_call(struct turn *turn);

/* Appends the draft's timeline as a JSON object, if it is about order. Hold no lock. */
void timeline_write(struct text *out, const struct draft *draft);
