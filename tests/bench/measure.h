/* Times a row's variants in interleaved rounds. */
#pragma once

#include "tests/bench/commands.h"

struct figure {
    bool wanted;            /* bare, checked, or one of the row's peers */
    const char *obstacle;   /* why it was not run, or NULL */
    const char *failure;    /* what went wrong, or NULL */
    double minimum, median; /* nanoseconds per step */
    double added, ratio;    /* medians too, of each round against the bare program's same round */
    double margin;          /* how far chance among the rounds may move the ratio */
    double peak_kib;        /* of resident memory, in the largest process */
};

struct figures {
    struct figure of[VARIANT_COUNT];
};

struct figures measure_time(const struct setting *setting, struct effort effort);

/* Instructions per step under callgrind, or a negative number if that failed. The profile stays in
 * the file at `profile`. */
double measure_instructions(const struct setting *setting, enum variant variant,
                            const char *profile);
