/* What every test program includes: greatest's macros and the helpers beside this file. */
#pragma once

#if __has_include(<greatest.h>)
#include <greatest.h>
#else
#include "tests/support/test_macros.h"
#endif

#include <string.h>

#include "tests/support/files.h"
#include "tests/support/probe.h"
#include "tests/support/result.h"
#include "tests/support/run.h"

/* Whether `text` holds `part`. False if `text` is NULL. */
bool contains(const char *text, const char *part);

/* How often `part` occurs in `text`. */
int occurrences(const char *text, const char *part);

#define ASSERT_CONTAINS(text, part) ASSERTm(#text " lacks " #part, contains(text, part))
#define ASSERT_LACKS(text, part) ASSERT_FALSEm(#text " holds " #part, contains(text, part))

#define SKIP_UNLESS(condition, reason)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            SKIPm(reason);                                                                         \
    } while (0)
#define NEED_GPU() SKIP_UNLESS(have_gpu(), "no GPU")
#define NEED_PROGRAM(name) SKIP_UNLESS(have_program(name), name " is not installed")
