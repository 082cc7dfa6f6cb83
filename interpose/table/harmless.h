/* The driver functions that need no hook, as harmless.def lists them. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool symbol_is_harmless(const char *symbol)
{
    static const char patterns[][40] = {
#define HARMLESS(pattern) pattern,
#include "interpose/table/harmless.def"
#undef HARMLESS
    };
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], symbol, 0) == 0)
            return true;
    return false;
}
