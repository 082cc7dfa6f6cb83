#include "interpose/pools/originals.h"

#include "interpose/entry/entry.h"
#include "interpose/linker/loader.h"
#include "src/stack/loaded/objects.h"
#include "src/support/dlerror_guard.h"
#include "src/support/lasting.h"

#include <dlfcn.h>

struct original_binding {
    const struct object *caller, *library;
    void *function;
    struct original_binding *next;
};

static NEVER_INLINE void *bind(struct original *original, const void *caller)
{
    struct entry entry = checker_enter();
    dlerror_guard_begin();
    void *function = loader_symbol(RTLD_NEXT, original->symbol, NULL);
    if (!function)
        function = loader_symbol_from(loader_object(caller), original->symbol, NULL);
    if (!function)
        function = loader_symbol_anywhere(original->symbol, NULL);
    dlerror_guard_end();
    struct original_binding found = {object_at((uintptr_t)caller), object_at((uintptr_t)function),
                                     function, original->bindings};
    struct original_binding *kept =
        found.caller && found.library ? lasting_allocate(sizeof *kept) : NULL;
    if (kept) {
        *kept = found;
        while (!atomic_compare_exchange_weak(&original->bindings, &kept->next, kept))
            continue;
    }
    checker_leave(entry);
    return function;
}

HOT_CODE void *original_for(struct original *original, const void *caller)
{
    for (const struct original_binding *known = original->bindings; known; known = known->next)
        if (LIKELY(module_holds(&known->caller->module, (uintptr_t)caller) &&
                   !known->caller->unloaded && !known->library->unloaded))
            return known->function;
    return bind(original, caller);
}
