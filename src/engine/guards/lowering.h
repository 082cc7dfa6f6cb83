/* The end of a guard, and the verdict on what was sighted under it. For this folder only. */
#pragma once

#include "src/engine/guards/guarding.h"

static inline bool guard_is_one_word(const struct guard *guard)
{
    return guard_is_observed(guard) && region_is_linear(&guard->region) &&
           guard->region.width <= FLAG_BYTES;
}

/* Gives the CPU its pages back, but keeps the guard. */
void lowering_open(struct guard *guard);

/* Opens and removes the guard. Its sightings are judged now, or when more is known. */
void lowering_retire(struct turn *turn, struct guard *guard);

/* Retires the guards of the work up to `point`. After a poll, what they glimpsed is no finding. */
enum excuse { EXCUSE_POLL, EXCUSE_SIGNAL, EXCUSE_SIGNAL_BUT_UPLOADS };
void lowering_excuse(struct turn *turn, struct point point, enum excuse excuse);

/* Whether some sighting meets the bytes that the work is known to use. */
bool lowering_has_evidence(const struct guard *guard);

/* Whether the CPU's one read of a flag may have told it that the work is done. */
bool lowering_may_have_told(const struct guard *guard);
