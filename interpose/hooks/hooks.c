/* The hooks, one per row. Each only gathers its arguments, and forwards between a begin and an end.
 */
#include "interpose/hooks/driver_layer.h"
#include "interpose/hooks/runtime_layer.h"
#include "interpose/table/call.h"

#define AS_WORD(position, role) _Generic(p##position, word : p##position, default : (word)0)
#define FORWARDED(position, role)                                                                  \
    _Generic(p##position, word : words[position], default : p##position)

/* The row's traits as constants, so that a hook is compiled with only the paths that it can take.
 */
enum {
#define SYMBOL(id, symbol, library, flavour, traits, ...) TRAITS_##id = (traits),
#include "interpose/table/symbols.h"
};

#define HOOK(function, layer, id, route, ...)                                                      \
    int function(EACH(DECLARE_PARAMETER, __VA_ARGS__))                                             \
    {                                                                                              \
        word words[] = {0, EACH(AS_WORD, __VA_ARGS__)};                                            \
        struct layer##_call state;                                                                 \
        state.call = (struct call){&rows[ROW_##id], words, __builtin_return_address(0), route};    \
        __typeof__(function) *target = layer##_begin(&state, ROW_##id, TRAITS_##id);               \
        return layer##_end(&state, TRAITS_##id, target(EACH(FORWARDED, __VA_ARGS__)));             \
    }

/* The export is an alias, so that we can name the hook even if the program overrides the symbol. */
#define DEFINE_DRIVER(id, symbol, ...)                                                             \
    static HOOK(linked_##id, driver, id, ROUTE_LINKED,                                             \
                __VA_ARGS__) static HOOK(looked_up_##id, driver, id, ROUTE_LOOKED_UP, __VA_ARGS__) \
        EXPORT __typeof__(linked_##id) export_##id __asm__(symbol)                                 \
            __attribute__((alias("linked_" #id)));

/* Some runtime functions kept their name but changed their parameters in CUDA 13, so each ELF
 * version has its own definition. exports.map hides the linked_* names again. */
#define DEFINE_RUNTIME(id, versioned_symbol, ...)                                                  \
    EXPORT HOOK(linked_##id, runtime, id, ROUTE_LINKED,                                            \
                __VA_ARGS__) __asm__(".symver linked_" #id ", " versioned_symbol);
#define DEFINE_RUNTIME_12(id, symbol, ...)                                                         \
    DEFINE_RUNTIME(id, symbol "@libcudart.so.12", __VA_ARGS__)
#define DEFINE_RUNTIME_13(id, symbol, ...)                                                         \
    DEFINE_RUNTIME(id, symbol "@@libcudart.so.13", __VA_ARGS__)

#define SYMBOL(id, symbol, library, flavour, traits, translator, ...)                              \
    DEFINE_##library(id, symbol, __VA_ARGS__)
#include "interpose/table/symbols.h"

#define LOOKED_UP_DRIVER(id)                                                                       \
    case ROW_##id:                                                                                 \
        return looked_up_##id;
#define LOOKED_UP_RUNTIME_12(id)
#define LOOKED_UP_RUNTIME_13(id)

/* Switches, because tables of addresses would cost every process a relocation per hook. */
void *row_linked_hook(const struct row *row)
{
    switch (row_id(row)) {
#define SYMBOL(id, ...)                                                                            \
    case ROW_##id:                                                                                 \
        return linked_##id;
#include "interpose/table/symbols.h"
    default:
        return NULL;
    }
}

void *row_looked_up_hook(const struct row *row)
{
    switch (row_id(row)) {
#define SYMBOL(id, symbol, library, ...) LOOKED_UP_##library(id)
#include "interpose/table/symbols.h"
    default:
        return NULL;
    }
}
