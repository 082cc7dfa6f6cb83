/* race: two operations touch the same memory, one writes, and nothing orders them. */
#pragma once

#include "src/checks/conflict.h"

/* Under the engine lock. A pair in which neither side is a known writer is held back. */
void race_check(struct outbox *outbox, const struct conflict *conflict);

/* A pair that was held back, with others of the same two kernels. */
struct folded_pair {
    struct actor later, earlier;
    uint64_t count;
};

extern const char race_folded_rule[];

/* Under the engine lock: hands over the pairs held back so far, for the caller to free. */
struct folded_pair *race_take_folded(size_t *count);

/* The one warning that lists them. NULL if memory runs out. */
struct account *race_word_folded(const struct folded_pair *pairs, size_t count);
