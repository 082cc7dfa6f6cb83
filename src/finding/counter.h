/* What the closing line and the logs count. */
#pragma once

enum counter {
#define COUNTER(constant, key, one, many) COUNTER_##constant,
#include "src/finding/counters.def"
#undef COUNTER
    COUNTER_COUNT
};
