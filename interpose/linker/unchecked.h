/* What the checker cannot see, so that the summary can say so. */
#pragma once

#include <stdbool.h>

/* For a per-thread-capable driver function that the table lacks: a stub that counts its calls. */
void *unchecked_counting_stub(void *real);

/* The program loads `path` in a way that bypasses our hooks; `how` is static. */
void unchecked_library(const char *path, const char *how);

/* Whether a stub was called, or such a library was loaded and CUDA with it. */
bool unchecked_cuda_was_used(void);

/* At exit: adds the stubs' calls to the summary's count. Safe in a signal handler. */
void unchecked_count_calls(void);

/* At exit: says what went unseen. */
void unchecked_write_notes(void);
