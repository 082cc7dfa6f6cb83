/* What a process says and logs as it ends. */
#pragma once

#include "src/finding/record.h"
#include "src/options/options.h"

/* After the suppression rules are loaded. Sets memory aside, so that the others need none. */
void summary_start(const struct options *options, const char *(*function_name)(unsigned row));

void summary_log(const struct totals *totals, bool abrupt);
void summary_print(const struct totals *totals, bool abrupt);
