#include "interpose/linker/unknown.h"

#include "interpose/linker/loader.h"
#include "interpose/linker/relocations.h"
#include "interpose/linker/stubs.h"
#include "interpose/table/harmless.h"
#include "interpose/table/table.h"
#include "src/output/note.h"
#include "src/stack/loaded/modules.h"
#include "src/support/common.h"
#include "src/support/dlerror_guard.h"
#include "src/support/shelter.h"
#include "src/support/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *_Atomic unknown_targets[UNKNOWN_STUBS];
PER_THREAD bool unknown_imports_are_due;
static const char *_Atomic names[UNKNOWN_STUBS];

void *unknown_stub(void *real, const char *name)
{
    for (size_t i = 0; i < UNKNOWN_STUBS; i++) {
        void *known = NULL;
        if (atomic_compare_exchange_strong(&unknown_targets[i], &known, real))
            names[i] = strdup(name);
        if (!known || known == real)
            return (void *)unknown_stubs[i];
    }
    report_note("more than %d unknown driver functions were looked up; calls to the rest go unseen",
                UNKNOWN_STUBS);
    return real;
}

const char *unknown_name(unsigned index)
{
    return names[index] ? names[index] : "a driver function";
}

/* A function with a per-thread twin uses a stream, whatever its name suggests. */
static bool has_twin(const void *real, const char *symbol)
{
    static const char *const suffixes[] = {"_ptsz", "_ptds"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char twin[256];
        (void)snprintf(twin, sizeof twin, "%s%s", symbol, suffixes[i]);
        if (strstr(symbol, suffixes[i]) || loader_symbol_from(loader_object(real), twin, NULL))
            return true;
    }
    return false;
}

void *unknown_wrap(void *real, const char *symbol)
{
    const struct module *module = module_at(real);
    bool is_unknown = module && module->role == MODULE_DRIVER &&
                      (!symbol_is_harmless(symbol) || has_twin(real, symbol));
    return is_unknown ? unknown_stub(real, symbol) : real;
}

/* The dynamic linker lists objects in the order in which they were loaded. */
struct census {
    unsigned long long loads, unloads;
    size_t objects;
};

/* One pass over the objects from `first` up to `end`, of which those that link the driver count. */
struct pass {
    slot_visitor *visit;
    size_t first, end;
    struct census census;
    struct text imports; /* the driver functions without a row, each ended by a NUL */
    const char *symbol;  /* the one of them that is being redirected */
    void *stub;
};

static void list_import(void *context, const struct dl_phdr_info *object,
                        uintptr_t *slot, // NOLINT(readability-non-const-parameter): a slot_visitor
                        const char *symbol)
{
    (void)object, (void)slot;
    if (is_driver_name(symbol) && !row_find(rows, symbol))
        text_add(&((struct pass *)context)->imports, symbol, strlen(symbol) + 1);
}

static void redirect_import(void *context, const struct dl_phdr_info *object, uintptr_t *slot,
                            const char *symbol)
{
    const struct pass *pass = context;
    if (*slot && strcmp(symbol, pass->symbol) == 0)
        relocations_overwrite(object, slot, (uintptr_t)pass->stub);
}

static int pass_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct pass *pass = context;
    (void)size;
    size_t index = pass->census.objects++;
    if (pass->first <= index && index < pass->end && relocations_need(object, "libcuda.so"))
        relocations_visit(object, pass->visit, pass);
    return 0;
}

static int read_census(struct dl_phdr_info *object, size_t size, void *census)
{
    (void)size;
    *(struct census *)census = (struct census){object->dlpi_adds, object->dlpi_subs, 0};
    return 1;
}

/* dlsym cannot be called inside dl_iterate_phdr, hence two passes. It also waits for a dlopen in
 * another thread, so every object of the first pass has been relocated by the second. */
static void redirect_imports(void *context)
{
    struct pass *pass = context;
    dlerror_guard_begin();
    dl_iterate_phdr(pass_object, pass);
    pass->end = pass->census.objects;
    pass->visit = redirect_import;
    for (size_t at = 0; at < pass->imports.length; at += strlen(pass->symbol) + 1) {
        pass->symbol = pass->imports.bytes + at;
        void *real = loader_symbol(RTLD_NEXT, pass->symbol, NULL);
        real = real ? real : loader_symbol_anywhere(pass->symbol, NULL);
        pass->stub = real ? unknown_wrap(real, pass->symbol) : NULL;
        pass->census.objects = 0;
        if (pass->stub != real)
            dl_iterate_phdr(pass_object, pass);
    }
    text_free(&pass->imports);
    dlerror_guard_end();
}

void unknown_follow_imports(void)
{
    /* No thread waits for the busy one, which may itself wait for the dynamic linker. */
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    static struct census followed;
    if (atomic_flag_test_and_set(&busy))
        return;
    unknown_imports_are_due = false;
    struct pass pass = {.visit = list_import, .end = SIZE_MAX};
    dl_iterate_phdr(read_census, &pass.census);
    if (pass.census.loads != followed.loads) {
        pass.first = pass.census.unloads == followed.unloads ? followed.objects : 0;
        run_sheltered(redirect_imports, &pass);
        followed = (struct census){pass.census.loads, pass.census.unloads, pass.end};
    }
    atomic_flag_clear(&busy);
}
