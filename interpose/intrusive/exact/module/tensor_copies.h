/* Finds, in a kernel's machine code, which of its arguments are tensor maps that it loads or stores
 * through. No version of the Sanitizer API shows a tensor store, and before 13.3 none shows a load.
 */
#pragma once

#include "interpose/intrusive/exact/module/instruction.h"
#include "src/engine/backend.h"

enum { MOST_TENSOR_MAPS = 48 };

struct tensor_copies {
    bool untraced_loads, untraced_stores; /* through maps that are not among the arguments */
    size_t count;
    struct hidden_access maps[MOST_TENSOR_MAPS]; /* with no node */
};

/* `architecture` is 90 for sm_90. The code may hold anything. */
void tensor_copies_trace(const struct instruction *code, size_t length, unsigned architecture,
                         struct tensor_copies *copies);
