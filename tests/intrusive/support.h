/* What the end-to-end tests of the intrusive options share. */
#pragma once

#include "src/support/common.h"
#include "tests/support/test.h"

#define EXACT_MODULE built("lib/streamsan/libstreamsan-exact.so")
#define NEED_EXACT_MODULE()                                                                        \
    SKIP_UNLESS(file_exists(EXACT_MODULE), "the --exact module is not built")

/* Runs `test` once for each string in `names`. */
#define RUN_EACH(test, names)                                                                      \
    for (size_t each = 0; each < COUNT_OF(names); each++) {                                        \
        greatest_set_test_suffix((names)[each]);                                                   \
        RUN_TEST1(test, (names)[each]);                                                            \
    }

static inline const char *on_gpu(const char *program)
{
    return built(format("cuda/gpu-static/%s", program));
}

static inline const char *on_standin(const char *program)
{
    return built(format("cuda/standin-static/%s", program));
}
