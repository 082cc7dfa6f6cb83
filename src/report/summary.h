/* What a process says and logs as it ends. */
#pragma once

#include "src/finding/record.h"
#include "src/options/options.h"

/* After the suppression rules are loaded. Sets memory aside, so that summary_write needs none. */
void summary_start(const struct options *options, const char *(*function_name)(unsigned row));

void summary_write(const struct totals *totals, bool abrupt);
