/* What a frame is, going by its names: CUDA's plumbing, a toolkit's code, or the user's. */
#pragma once

#include "src/finding/record.h"

/* The C and C++ libraries and the like, by file name. */
bool is_system_library(const char *name);

/* Symbols of a statically linked runtime: "cudaMemcpyAsync_ptsz", and the functions below it. */
bool is_runtime_entry(const char *symbol);
bool is_runtime_internal(const char *symbol);

/* What nvcc generates for a <<<>>> launch. */
bool is_launch_stub(const struct frame *frame);

/* The mangled kernel that a stub is named after, to be freed; or NULL. */
char *kernel_of_stub(const struct frame *stub);

/* The C++ overloads and helpers in CUDA's headers that lead straight to `api`. */
bool is_inline_wrapper(const struct frame *frame, const char *api);

/* What runs main or a thread's function. */
bool is_start_up(const struct frame *frame);

enum frame_owner owner_of(const struct frame *frame);
