/* The option that would tell more of a finding. Only the report knows which are on;
 * and, from the backtraces, which framework's words the fix needs. */
#pragma once

#include "src/options/options.h"
#include "src/report/resolve.h"

/* Adds it to the hint, if there is one that is not on already. */
void advice_add(struct resolved *resolved, const struct options *options);
