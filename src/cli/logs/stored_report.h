/* Reads what --json wrote, by giving it back as the log lines that it was merged from. */
#pragma once

#include "src/cli/logs/log_records.h"

enum { REPORT_FORMAT_VERSION = 1 };

bool is_stored_report(const json_t *value);

/* What belongs to no one process goes straight into `results`. Changes `report`. Returns false if
 * it holds a count that is no number. */
bool stored_report_replay(json_t *report, const char *name, struct results *results,
                          struct reading *reading);
