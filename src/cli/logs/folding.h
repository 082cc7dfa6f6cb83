/* Makes one entry of all the records of one mistake, from whichever process and release. */
#pragma once

#include "src/cli/logs/results.h"

#define NO_ENTRY SIZE_MAX

struct filing {
    size_t entry;
    /* The record showed that two entries were one mistake, so this one is gone; or NO_ENTRY. */
    size_t removed;
};

/* Adds a log's `finding` or `variant` line. `same_as`: the entry that its process folded it into,
 * or NO_ENTRY. */
struct filing results_fold(struct results *results, const json_t *line, size_t same_as);

/* What an entry's index from before the filing has become. */
size_t filing_moves(struct filing filing, size_t entry);
