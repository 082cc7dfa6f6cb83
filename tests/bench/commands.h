/* The shell commands that run a row's subject bare, under the checker and under each peer. */
#pragma once

#include "tests/bench/rows.h"

struct setting {
    const struct row *row;
    long steps;
    bool on_gpu; /* else on the stand-in */
};

const char *variant_name(enum variant variant);

/* Why the row, or that variant of it, cannot run here; NULL if it can. */
const char *row_obstacle(const struct setting *setting);
const char *variant_obstacle(const struct setting *setting, enum variant variant);

/* `wrapper` goes right before the program, as a profiler must. */
const char *command_for(const struct setting *setting, enum variant variant, const char *wrapper);

/* Under the checker, any other status means that it saw nothing or not what the row intends. */
int expected_status(const struct row *row, enum variant variant);
