/* What a kernel's mangled name says about its parameters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum parameter_type { PARAMETER_OTHER, PARAMETER_POINTER, PARAMETER_CONST_POINTER };

/* Reads an Itanium C++ ABI function name that has exactly `count` parameters, once packs are
 * expanded. Returns false, with every type PARAMETER_OTHER, for any other text. Allocates nothing
 * that it does not free. */
bool signature_read(const char *mangled, enum parameter_type *types, size_t count);
