/* Hints in the language of the library that owns the memory. Each returns false, having said
 * nothing, if the draft's pool has no words of its own. Mention 0 is the later side. */
#pragma once

#include "src/checks/account.h"

bool pool_hint_race(const struct draft *draft, struct text *hint);
bool pool_hint_freed_in_use(const struct draft *draft, struct text *hint);
bool pool_hint_early_use(const struct draft *draft, struct text *hint);
bool pool_hint_late_use(const struct draft *draft, struct text *hint);

/* Every pool has words for this one. */
void pool_hint_reuse(const struct draft *draft, struct text *hint);

static inline enum pool conflict_pool(const struct conflict *conflict)
{
    return conflict->allocation ? conflict->allocation->pool : POOL_NONE;
}
