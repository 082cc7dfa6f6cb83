/* Reads what --json wrote, by giving it back as the log lines that it was merged from. */
#pragma once

#include "src/cli/logs/results.h"

enum { REPORT_FORMAT_VERSION = 1 };

struct line_taker {
    void (*take)(void *context, const json_t *line);
    void *context;
};

bool is_stored_report(const json_t *value);

/* What belongs to no one process goes straight into `results`. Changes `report`. */
void stored_report_replay(json_t *report, const char *name, struct results *results,
                          struct line_taker taker);
