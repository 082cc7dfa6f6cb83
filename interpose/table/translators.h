/* The translator that each row of calls.def names. translate/ defines them. */
#pragma once

#define SYMBOL(id, symbol, library, flavour, traits, name, ...)                                    \
    extern const struct translator as_##name;
#include "interpose/table/symbols.h"
