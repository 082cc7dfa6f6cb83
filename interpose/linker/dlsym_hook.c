/* dlsym: a CUDA function that is looked up by name comes back as its hook. */
#include "interpose/entry/checker.h"
#include "interpose/entry/entry.h"
#include "interpose/linker/binding.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/stubs.h"
#include "interpose/linker/unknown.h"
#include "src/support/dlerror_guard.h"
#include "src/support/shelter.h"
#include "src/support/text.h"

#include <dlfcn.h>
#include <errno.h>

/* Calls nothing, like is_driver_name. */
static bool is_runtime_name(const char *name)
{
    if (name[0] == '_' && name[1] == '_')
        name += 2;
    return name[0] == 'c' && name[1] == 'u' && name[2] == 'd' && name[3] == 'a';
}

static bool is_ours(const void *address)
{
    return address && loader_object(address) == loader_own_object();
}

static void *wrap(const struct row *first, void *real)
{
    for (const struct row *row = first; row; row = row_find(row + 1, first->symbol)) {
        void *hook = binding_hook_for(row, real);
        if (hook)
            return hook;
    }
    /* What a runtime does is still seen at the driver. */
    return first->library == LIBRARY_DRIVER ? unknown_stub(real, first->symbol) : real;
}

/* What the look-up would find if our exports were not there. */
static void *behind_our_export(void *scope, const char *symbol, const struct link_map *caller)
{
    void *real = loader_symbol(RTLD_NEXT, symbol, NULL);
    return real || scope != RTLD_DEFAULT ? real : loader_symbol_from(caller, symbol, NULL);
}

static void fail_as_glibc_would(const char *symbol, const struct link_map *asker)
{
    struct text message = {0};
    text_printf(&message, "%s: undefined symbol: %s",
                asker && *asker->l_name ? asker->l_name : program_invocation_name, symbol);
    dlerror_guard_raise(text_string(&message));
    text_free(&message);
}

/* Whether RTLD_NEXT from `caller` arrives at our export. */
static bool next_is_ours(const char *symbol, const struct link_map *caller)
{
    if (!loader_precedes(caller, loader_own_object()))
        return false;
    for (const struct link_map *object = caller->l_next; object != loader_own_object();
         object = object->l_next)
        if (loader_defines(object, symbol))
            return false;
    return true;
}

static struct detour look_up_hooked(void *scope, const struct row *row, const void *return_address)
{
    const struct detour pass_on = {loader_next()->dlsym, NULL};
    const struct link_map *caller = loader_object(return_address);
    const bool by_caller = scope == RTLD_NEXT || scope == RTLD_DEFAULT;
    void *real = NULL;
    if (scope == RTLD_NEXT) {
        if (!next_is_ours(row->symbol, caller))
            return pass_on;
    } else {
        real = loader_next()->dlsym(scope, row->symbol);
        /* A definition ahead of ours is another interposer's, which will call us. */
        if (real && loader_is_interposer_ahead(real))
            return pass_on;
        if (!real && !by_caller)
            return pass_on;
    }
    if (!real || is_ours(real))
        real = behind_our_export(scope, row->symbol, caller);
    if (!real) {
        fail_as_glibc_would(row->symbol, by_caller ? caller : scope);
        return (struct detour){NULL, NULL};
    }
    void *answer = wrap(row, real);
    (void)dlerror();
    return (struct detour){NULL, answer};
}

static struct detour look_up_unknown(void *scope, const char *symbol, const void *return_address)
{
    void *real = is_driver_name(symbol) ? loader_next()->dlsym(scope, symbol) : NULL;
    if (!real && is_driver_name(symbol) && (scope == RTLD_DEFAULT || scope == RTLD_NEXT))
        real = loader_symbol_from(loader_object(return_address), symbol, NULL);
    void *answer = real ? unknown_wrap(real, symbol) : NULL;
    if (answer == real)
        return (struct detour){loader_next()->dlsym, NULL};
    (void)dlerror();
    return (struct detour){NULL, answer};
}

struct detour detour_dlsym(void *scope, const char *symbol, uintptr_t unused, const void *caller)
{
    (void)unused;
    bool is_cuda = symbol && (is_driver_name(symbol) || is_runtime_name(symbol));
    struct detour detour = {loader_next()->dlsym, NULL};
    if (!is_cuda && !(checker_is_started() && unknown_imports_are_due))
        return detour;
    struct entry entry = checker_enter();
    if (checker_is_started() && unknown_imports_are_due && !entry.nested)
        unknown_follow_imports();
    if (is_cuda) {
        const struct row *row = row_find(rows, symbol);
        shelter_begin();
        detour = row ? look_up_hooked(scope, row, caller) : look_up_unknown(scope, symbol, caller);
        shelter_end();
    }
    checker_leave(entry);
    return detour;
}
