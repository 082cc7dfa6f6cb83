/* Built once per library, with ECHO_DRIVER, ECHO_RUNTIME_12 or ECHO_RUNTIME_13 defined. */
#include "tests/standin/echo/echo.h"

#include "src/support/common.h"

#define DEFINE(id, symbol, ...)                                                                    \
    EXPORT int echo_##id(EACH(DECLARE_PARAMETER, __VA_ARGS__)) __asm__(symbol);                    \
    int echo_##id(EACH(DECLARE_PARAMETER, __VA_ARGS__))                                            \
    {                                                                                              \
        const struct echo_argument arguments[] = {EACH(ECHO_ARGUMENT, __VA_ARGS__)};               \
        return echo_reached(ROW_##id, arguments, COUNT_OF(arguments));                             \
    }

#ifdef ECHO_DRIVER
#define DEFINE_DRIVER DEFINE

#define ADDRESS_DRIVER(id) [ROW_##id] = echo_##id,
#define ADDRESS_RUNTIME_12(id)
#define ADDRESS_RUNTIME_13(id)
#else
#define DEFINE_DRIVER(...)
#endif

#ifdef ECHO_RUNTIME_12
#define DEFINE_RUNTIME_12 DEFINE
#else
#define DEFINE_RUNTIME_12(...)
#endif

#ifdef ECHO_RUNTIME_13
#define DEFINE_RUNTIME_13 DEFINE
#else
#define DEFINE_RUNTIME_13(...)
#endif

#define SYMBOL(id, symbol, library, flavour, traits, translator, ...)                              \
    DEFINE_##library(id, symbol, __VA_ARGS__)
#include "interpose/table/symbols.h"

#ifdef ECHO_DRIVER
/* What cuGetProcAddress is to answer with: the driver's own functions, which no hook displaces. */
EXPORT void *const echo_addresses[ROW_COUNT] = {
#define SYMBOL(id, symbol, library, ...) ADDRESS_##library(id)
#include "interpose/table/symbols.h"
};
#endif
