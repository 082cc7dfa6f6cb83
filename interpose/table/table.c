#include "interpose/table/table.h"

#include "interpose/table/translators.h"
#include "src/output/counters.h"

#include <string.h>

_Static_assert(COUNTER_COUNT + ROW_COUNT <= COUNTER_SLOTS, "each row needs a counter");

/* Several parameters of a row may be `_`. */
#pragma GCC diagnostic ignored "-Woverride-init"

#define POSITION(position, role) [ROLE_##role] = position
const struct row rows[ROW_COUNT] = {
#define SYMBOL(id, symbol, library, flavour, traits, translator, ...)                              \
    {symbol,                                                                                       \
     &as_##translator,                                                                             \
     LIBRARY_##library,                                                                            \
     FLAVOUR_##flavour,                                                                            \
     traits,                                                                                       \
     {EACH(POSITION, __VA_ARGS__)}},
#include "interpose/table/symbols.h"
};

const struct row *row_find(const struct row *from, const char *symbol)
{
    for (const struct row *row = from; row < rows + ROW_COUNT; row++)
        if (strcmp(row->symbol, symbol) == 0)
            return row;
    return NULL;
}

const char *row_version(const struct row *row)
{
    static const char *const versions[] = {
        [LIBRARY_RUNTIME_12] = "libcudart.so.12",
        [LIBRARY_RUNTIME_13] = "libcudart.so.13",
    };
    return versions[row->library];
}
