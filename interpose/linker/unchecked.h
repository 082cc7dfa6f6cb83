/* What the checker cannot see, so that the summary can say so. */
#pragma once

#include <stdbool.h>

/* The program loads `path` in a way that bypasses our hooks; `how` is static. */
void unchecked_library(const char *path, const char *how);

/* Whether such a library was loaded, and CUDA with it. */
bool unchecked_cuda_was_used(void);

/* At exit: says what went unseen. */
void unchecked_write_notes(void);
