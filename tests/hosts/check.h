/* What the hosts_* tests share. A variant is a folder of build/cuda, such as "standin-static". */
#pragma once

#include "tests/support/test.h"

enum { FINDINGS_STATUS = 66 };

/* The path of a program or library from tests/hosts. */
const char *host(const char *variant, const char *name);

/* The path of one that links no CUDA, and so has no variants. */
const char *plain_host(const char *name);

bool on_gpu(const char *variant);

/* Variable settings that preload the checker without the launcher. */
const char *bare_preload(const char *options);

/* `command` prints the same and ends the same with the checker as without, and gives no finding.
 * With FAULT set it still prints the same, and `culprit` is in a wrong-stream error's backtrace. */
enum greatest_test_res sees_and_harms_nothing(const char *variant, const char *command,
                                              const char *culprit);

/* The last checked run of sees_and_harms_nothing, the one with the fault. */
extern struct run faulty_run;

#define NEED_VARIANT(variant) SKIP_UNLESS(!on_gpu(variant) || have_gpu(), "no GPU")

#define RUN_ON(variant, test, ...)                                                                 \
    do {                                                                                           \
        greatest_set_test_suffix(variant);                                                         \
        RUN_TESTp(test, variant, ##__VA_ARGS__);                                                   \
    } while (0)

#define RUN_WITH_RUNTIME(runtime, ...)                                                             \
    do {                                                                                           \
        RUN_ON("standin-" runtime, __VA_ARGS__);                                                   \
        RUN_ON("gpu-" runtime, __VA_ARGS__);                                                       \
    } while (0)

/* Starting CUDA is slow, so where the runtime matters little the GPU gets only nvcc's default. */
#define RUN_ON_MOST_VARIANTS(...)                                                                  \
    do {                                                                                           \
        RUN_WITH_RUNTIME("static", __VA_ARGS__);                                                   \
        RUN_ON("standin-shared", __VA_ARGS__);                                                     \
    } while (0)

#define RUN_ON_EVERY_VARIANT(...)                                                                  \
    do {                                                                                           \
        RUN_WITH_RUNTIME("static", __VA_ARGS__);                                                   \
        RUN_WITH_RUNTIME("shared", __VA_ARGS__);                                                   \
    } while (0)
