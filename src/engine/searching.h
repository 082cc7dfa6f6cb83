/* Finds what one access of a submission conflicts with, and has that judged. The access's use is in
 * `submission->party`. */
#pragma once

#include "src/engine/submission.h"

/* Against the unfinished accesses that `keeper` itself keeps. */
void search_keeper(struct submission *submission, struct allocation *keeper,
                   const struct region *region);

/* Against those of a block's predecessors, unless the use is recorded. The block lets go of those
 * that are done, or that an unrecorded kernel's plausible use follows. */
void search_predecessors(struct submission *submission, struct allocation *block,
                         const struct region *region);

/* Against both, and those of the keeper's parent, blocks and aliases. */
void search_everywhere(struct submission *submission, struct allocation *keeper,
                       const struct region *region);

void search_before_free(struct submission *submission, struct allocation *allocation);

/* A stream-ordered allocation exists only from its place in its stream on. */
void check_begun(struct submission *submission, const struct allocation *owner, uintptr_t address);

/* `owner` is freed. */
void check_freed(struct submission *submission, const struct allocation *owner, uintptr_t address);
