/* Reads the headers that describe the cases. README.md gives the fields' meanings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CASE_FIELDS(FIELD)                                                                         \
    FIELD(what)                                                                                    \
    FIELD(kind)                                                                                    \
    FIELD(severity)                                                                                \
    FIELD(culprit)                                                                                 \
    FIELD(says)                                                                                    \
    FIELD(count)                                                                                   \
    FIELD(exact)                                                                                   \
    FIELD(thorough)                                                                                \
    FIELD(tolerated)                                                                               \
    FIELD(needs)                                                                                   \
    FIELD(expect)                                                                                  \
    FIELD(nvcc)                                                                                    \
    FIELD(standin)                                                                                 \
    FIELD(verifies)                                                                                \
    FIELD(alone)                                                                                   \
    FIELD(devices)

/* A field that is missing or empty is NULL. */
struct test_case {
    const char *name; /* PROGRAM or PROGRAM/SCENARIO */
    const char *program, *path;
    bool is_python;
    const char *scenario; /* NULL if the file is one case */
#define FIELD(name) const char *name;
    CASE_FIELDS(FIELD)
#undef FIELD
};

/* The cases whose names match the pattern in $CASES, or all. They live until the program ends. */
const struct test_case *read_cases(size_t *count);
