#include "interpose/linker/proc_address.h"

#include "interpose/linker/binding.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/unknown.h"
#include "interpose/table/harmless.h"
#include "src/support/dlerror_guard.h"

#include <cuda.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_PROC_ADDRESS_VERSION = 11030 };
enum { MOST_RUNTIMES = 256 }; /* the latest ones are kept */

/* The driver answers with its exported symbols, so the address tells which version and flavour of
 * a function was chosen. The name and version asked for do not. */
static void *_Atomic exports[ROW_COUNT];
static const struct module *_Atomic exports_owner;

static const struct module *_Atomic runtimes[MOST_RUNTIMES];
static _Atomic unsigned runtime_count;

static bool holds_runtime(const void *caller)
{
    const struct module *module = module_at(caller);
    for (size_t i = 0; module && i < MOST_RUNTIMES; i++)
        if (runtimes[i] == module)
            return true;
    return false;
}

bool call_is_from_runtime(const struct call *call)
{
    return call->route == ROUTE_LOOKED_UP && holds_runtime(call->caller);
}

static void read_exports_around(const void *address)
{
    const struct module *module = module_at(address);
    if (!module || module == exports_owner)
        return;
    const struct link_map *driver = loader_object(address);
    if (module->role != MODULE_DRIVER && !loader_symbol_from(driver, "cuInit", NULL))
        return;
    for (size_t id = 0; id < ROW_COUNT; id++)
        if (rows[id].library == LIBRARY_DRIVER)
            exports[id] = loader_symbol_from(driver, rows[id].symbol, NULL);
    exports_owner = module;
}

/* Symbols may share an address. Among those, the name and the flags decide. */
static const struct row *row_at(const void *address, const char *name, bool per_thread)
{
    const struct row *best = NULL;
    int best_score = -1;
    size_t length = strlen(name);
    for (size_t id = 0; id < ROW_COUNT; id++) {
        const struct row *row = &rows[id];
        if (exports[id] != address || strncmp(row->symbol, name, length) != 0)
            continue;
        int score = 2 * (row->symbol[length] == '\0' || row->symbol[length] == '_') +
                    ((row->flavour == FLAVOUR_PER_THREAD) == per_thread);
        if (score >= best_score) {
            best = row;
            best_score = score;
        }
    }
    return best;
}

static bool has_other_flavour(const struct call *call, void *look_up, const void *found)
{
    CUresult (*ask)(const char *, void **, int, cuuint64_t, void *) = look_up;
    cuuint64_t other = ARG(call, flags) & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                           ? CU_GET_PROC_ADDRESS_LEGACY_STREAM
                           : CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    void *twin = NULL;
    return ask(POINTER(call, name), &twin, (int)ARG32(call, version), other, NULL) ==
               CUDA_SUCCESS &&
           twin && twin != found;
}

/* For a function without a row. The name lacks the version: "cuMemAlloc" is harmless only as the
 * symbol of that name, and not as a later cuMemAlloc_v3. */
static bool is_unknown(const struct call *call, void *look_up, const void *found)
{
    const char *name = POINTER(call, name);
    if (!symbol_is_harmless(name) || has_other_flavour(call, look_up, found))
        return true;
    char later[128];
    (void)snprintf(later, sizeof later, "%s_v2", name);
    return row_find(rows, later) && loader_symbol_from(loader_object(found), name, NULL) != found;
}

static void *wrapped(const struct call *call, void *look_up, void *found)
{
    const struct module *module = module_at(found);
    if (module && module->role == MODULE_CHECKER)
        return found;
    read_exports_around(found);
    bool per_thread = ARG(call, flags) & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct row *row = row_at(found, POINTER(call, name), per_thread);
    /* A static runtime shares its module with code that may link the driver. Only the hook that a
     * call reaches tells the two apart. */
    void *hook = NULL;
    if (row && holds_runtime(call->caller))
        hook = binding_looked_up_hook_for(row, found);
    if (row && !hook)
        hook = binding_hook_for(row, found);
    if (hook)
        return hook;
    return row || is_unknown(call, look_up, found) ? unknown_stub(found, POINTER(call, name))
                                                   : found;
}

/* A runtime starts with look-ups that no other user of the driver makes: of the empty name; or,
 * before CUDA 12.2, of cuInit and then at once of cuGetProcAddress's first version. */
static bool marks_runtime(const char *name, unsigned version)
{
    static PER_THREAD bool asked_for_init;
    bool marks = !*name || (asked_for_init && version == FIRST_PROC_ADDRESS_VERSION &&
                            strcmp(name, "cuGetProcAddress") == 0);
    asked_for_init = strcmp(name, "cuInit") == 0;
    return marks;
}

void proc_address_wrap(const struct call *call, void *look_up)
{
    void **answer = POINTER(call, out);
    const char *name = POINTER(call, name);
    if (!answer || !name)
        return;
    dlerror_guard_begin();
    if (marks_runtime(name, ARG32(call, version)))
        runtimes[runtime_count++ % MOST_RUNTIMES] = module_at(call->caller);
    if (*name && *answer)
        *answer = wrapped(call, look_up, *answer);
    dlerror_guard_end();
}

void proc_address_forget_unloaded(void)
{
    const struct module *owner = exports_owner;
    if (owner && module_at((const void *)owner->start) != owner)
        exports_owner = NULL;
}
