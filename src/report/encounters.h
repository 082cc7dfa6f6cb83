/* Recent conflicts, kept to tell when one fix would cure a conflict between other lines too. A wait
 * that is left out between two streams shows up for every kernel and buffer behind it.
 * Any thread may call these, with no lock. */
#pragma once

#include "src/finding/finding.h"

struct tally;

/* Which streams a conflict is between, and when. */
struct encounter {
    enum kind kind;
    enum severity severity;
    uint64_t earlier, later;               /* the two calls' serials */
    uint64_t earlier_stream, later_stream; /* 0 for the host */
    bool later_is_on_default;              /* on a default stream, as work that was given none is */
    bool earlier_is_free;                  /* so the fix is to move that, and no wait */
};

/* Returns false if the finding is no conflict between two calls. */
bool encounter_of(const struct finding *finding, struct encounter *encounter);

/* The tally of a recent conflict that has the same fix, or NULL. */
struct tally *encounters_find(const struct encounter *encounter);

void encounters_add(const struct encounter *encounter, struct tally *tally);
void encounters_reset(void);
