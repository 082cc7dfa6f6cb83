/* What this machine has, for tests that skip without it. */
#pragma once

#include <stdbool.h>

/* Whether the system's CUDA driver starts and sees a device. STREAMSAN_TEST_NO_GPU says no. */
bool have_gpu(void);
bool have_program(const char *name);
bool have_python_module(const char *name);
