/* Tells the argument words that a kernel probably uses from those that only look like pointers:
 * the stale words of a large struct, and the ends of ranges. The caller holds the engine lock. */
#pragma once

#include "src/model/kernel/inference.h"

/* Who launches the kernel. */
struct launcher {
    uint32_t lane;
    int thread;  /* 0 for a graph's node */
    bool vendor; /* one of NVIDIA's libraries */
};

/* Makes end pointers undecided, and vouches for the words of large structs that are probably real.
 */
void plausibility_weigh(const struct memory *memory, struct argument *arguments, size_t count,
                        const struct launcher *launcher);
