/* The one place that decides between error, warning, undecided and nothing. */
#pragma once

#include "src/model/memory/accesses.h"

/* What speaks for a finding, and what against. {0} is certain. */
struct certainty {
    enum evidence evidence;
    doubt_set doubts;
};

enum verdict {
    VERDICT_NOTHING,
    VERDICT_UNDECIDED, /* counted in the one catch-all warning */
    VERDICT_WARNING,
    VERDICT_ERROR,
};

enum verdict certainty_verdict(struct certainty certainty);

/* What would make the finding harmless, as in "a kernel made the change". NULL with no doubt. */
const char *certainty_doubt(struct certainty certainty);

/* Two operations that touch the same byte, with nothing known to put them in the right order. */
struct conflict {
    struct party earlier, later; /* by submission */
    uintptr_t address;
    const struct allocation *allocation; /* or NULL */
    const struct allocation *recycled;   /* the freed block that the earlier side used, if any */
    bool may_miss;                       /* they share a block, but perhaps no byte */
    doubt_set doubts;                    /* about the order of the two */
    const struct call_site *empty_event; /* a use of a never-recorded event that may be the cause */
};

/* Whether both sides belong to one batch of copies or to one graph launch. */
static inline bool conflict_is_within_call(const struct conflict *conflict)
{
    return conflict->earlier.serial == conflict->later.serial;
}

/* Judges the conflict by its two sides' modes and evidence, and by its doubts. Sets `*certainty`
 * unless the verdict is VERDICT_NOTHING. */
enum verdict conflict_verdict(const struct conflict *conflict, struct certainty *certainty);
