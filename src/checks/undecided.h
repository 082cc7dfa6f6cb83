/* Conflicts with weak evidence are held back, and listed in one warning at the end. */
#pragma once

#include "src/checks/account.h"

/* All the conflicts between two kernels, or a kernel and a sort of call. */
struct undecided_pair {
    enum kind kind;              /* race or use-after-free */
    struct actor later, earlier; /* for a lifetime, the kernel and then the other call */
    uint64_t count;
};

extern const char undecided_rule[];
static const struct certainty undecided_certainty = {.evidence = EVIDENCE_UNDECIDED};

/* Under the engine lock. */
void undecided_add(enum kind kind, const struct actor *later, const struct actor *earlier);

/* Under the engine lock: hands over the pairs so far, for the caller to free. */
struct undecided_pair *undecided_take(size_t *count);

/* The warning that lists them. NULL if memory runs out. */
struct account *undecided_word(const struct undecided_pair *pairs, size_t count);
