/* Sets of doubts. doubts.def says what each one means, and how long it lasts. */
#pragma once

#include <stdint.h>

enum doubt_index {
#define DOUBT(constant, harmless_if) DOUBT_INDEX_##constant,
#include "src/model/doubts.def"
#undef DOUBT
    DOUBT_COUNT
};

enum doubt {
#define DOUBT(constant, harmless_if) DOUBT_##constant = 1 << DOUBT_INDEX_##constant,
#include "src/model/doubts.def"
#undef DOUBT
};

/* Any number of `enum doubt` bits. */
typedef uint32_t doubt_set;
