/* libunwind where it is installed and safe to use, else libgcc's unwinder. */
#pragma once

#include <stddef.h>

/* Stores this thread's return addresses, innermost first, starting with a few of our own. */
size_t unwinder_backtrace(void **addresses, size_t capacity);
