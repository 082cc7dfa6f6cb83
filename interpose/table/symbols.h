/* Expands calls.def to one line per exported symbol. Define this macro, then include the file:
 *
 *   SYMBOL(id, "symbol", library, flavour, traits, translator, parameters...)
 *
 * `library` is DRIVER, RUNTIME_12 or RUNTIME_13. A per-thread twin follows its plain symbol. */

#define TWIN_NONE(id, symbol, library, ...) SYMBOL(id, symbol, library, ONLY, __VA_ARGS__)
#define TWIN_PTSZ(...) TWINS(_ptsz, __VA_ARGS__)
#define TWIN_PTDS(...) TWINS(_ptds, __VA_ARGS__)
#define TWINS(suffix, id, symbol, library, ...)                                                    \
    SYMBOL(id, symbol, library, LEGACY, __VA_ARGS__)                                               \
    SYMBOL(id##suffix, symbol #suffix, library, PER_THREAD, __VA_ARGS__)

#define IN_V12(id, symbol, twin, ...) TWIN_##twin(id##_12, symbol, RUNTIME_12, __VA_ARGS__)
#define IN_V13(id, symbol, twin, ...) TWIN_##twin(id##_13, symbol, RUNTIME_13, __VA_ARGS__)
#define IN_ALL(...) IN_V12(__VA_ARGS__) IN_V13(__VA_ARGS__)

/* The name is pasted and quoted at once, before CUDA's headers can rename it. */
#define DRIVER(name, twin, ...) TWIN_##twin(driver_##name, #name, DRIVER, __VA_ARGS__)
#define RUNTIME(name, twin, versions, traits, ...)                                                 \
    IN_##versions(runtime_##name, #name, twin, traits, other, __VA_ARGS__)

#include "interpose/table/calls.def"

#undef DRIVER
#undef RUNTIME
#undef SYMBOL
