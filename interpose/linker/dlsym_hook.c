/* dlsym: a CUDA function that is looked up by name comes back as its hook. */
#include "interpose/entry/entry.h"
#include "interpose/linker/binding.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/stubs.h"
#include "interpose/linker/unchecked.h"
#include "src/support/dlerror_guard.h"
#include "src/support/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

/* These two call nothing: a sanitizer looks up libc's functions before it can serve them. */
static bool is_driver_name(const char *name)
{
    return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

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

static bool is_per_thread_capable(void *scope, const char *symbol)
{
    static const char *const suffixes[] = {"_ptsz", "_ptds"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char twin[256];
        int length = snprintf(twin, sizeof twin, "%s%s", symbol, suffixes[i]);
        if (strstr(symbol, suffixes[i]) ||
            ((size_t)length < sizeof twin && loader_symbol(scope, twin, NULL)))
            return true;
    }
    return false;
}

static void *wrap(const struct row *first, void *real)
{
    for (const struct row *row = first; row; row = row_find(row + 1, first->symbol)) {
        void *hook = binding_hook_for(row, real);
        if (hook)
            return hook;
    }
    /* What a runtime does is still seen at the driver. */
    return first->library == LIBRARY_DRIVER ? unchecked_counting_stub(real) : real;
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

static struct detour look_up_unknown(void *scope, const char *symbol)
{
    void *real = NULL;
    if (scope != RTLD_NEXT && is_driver_name(symbol) && is_per_thread_capable(scope, symbol))
        real = loader_next()->dlsym(scope, symbol);
    if (!real)
        return (struct detour){loader_next()->dlsym, NULL};
    return (struct detour){NULL, unchecked_counting_stub(real)};
}

struct detour detour_dlsym(void *scope, const char *symbol, uintptr_t unused, const void *caller)
{
    (void)unused;
    if (!symbol || !(is_driver_name(symbol) || is_runtime_name(symbol)))
        return (struct detour){loader_next()->dlsym, NULL};
    struct entry entry = checker_enter();
    const struct row *row = row_find(rows, symbol);
    struct detour detour =
        row ? look_up_hooked(scope, row, caller) : look_up_unknown(scope, symbol);
    checker_leave(entry);
    return detour;
}
