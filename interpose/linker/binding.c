#include "interpose/linker/binding.h"

#include "interpose/linker/loader.h"
#include "interpose/linker/unknown.h"
#include "src/output/note.h"
#include "src/support/dlerror_guard.h"
#include "src/support/lasting.h"
#include "src/support/shelter.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

struct binding *_Atomic linked_bindings[ROW_COUNT];
void *_Atomic looked_up_targets[ROW_COUNT];

/* Reached through a weak reference, which our export satisfied. The runtime's code is the same. */
static int no_such_function(void)
{
    report_note("a CUDA function was called, but no loaded library defines it");
    return CUDA_ERROR_NOT_INITIALIZED;
}

/* The dynamic linker gives a versioned reference to an unversioned definition too, such as
 * another preloaded library's, but dlvsym does not. `plain` and `versioned` are dlsym's and
 * dlvsym's answers from one scope. */
static void *as_linker_would(const struct row *row, void *plain, void *versioned)
{
    if (!plain || plain == versioned || row->library == LIBRARY_DRIVER)
        return plain ? plain : versioned;
    const struct link_map *object = loader_object(plain);
    for (const struct row *other = row_find(rows, row->symbol); other;
         other = row_find(other + 1, row->symbol))
        if (other != row && loader_symbol_from(object, row->symbol, row_version(other)) == plain &&
            loader_symbol_from(object, row->symbol, row_version(row)) != plain)
            return versioned;
    return plain;
}

static void *in_global_scope(const struct row *row)
{
    return as_linker_would(row, loader_symbol(RTLD_NEXT, row->symbol, NULL),
                           loader_symbol(RTLD_NEXT, row->symbol, row_version(row)));
}

static void *in_own_scope(const struct row *row, const struct link_map *caller)
{
    return as_linker_would(row, loader_symbol_from(caller, row->symbol, NULL),
                           loader_symbol_from(caller, row->symbol, row_version(row)));
}

static void *find_target(const struct row *row, const struct link_map *caller)
{
    void *global = in_global_scope(row), *own = in_own_scope(row, caller);
    if (global && own && own != global) {
        /* The global scope wins, unless its definition came after the caller was bound. */
        const struct link_map *provider = loader_object(global);
        bool came_later =
            loader_precedes(caller, provider) && loader_precedes(loader_object(own), provider);
        return came_later ? own : global;
    }
    if (global || own)
        return global ? global : own;
    /* A tail call hides the true caller. Better another version than a call that goes nowhere. */
    void *elsewhere = loader_symbol_anywhere(row->symbol, row_version(row));
    return elsewhere ? elsewhere : loader_symbol_anywhere(row->symbol, NULL);
}

struct search {
    const struct row *row;
    const void *caller;
    void *target;
};

static void run_search(void *argument)
{
    struct search *search = argument;
    dlerror_guard_begin();
    search->target = find_target(search->row, loader_object(search->caller));
    unknown_follow_imports();
    dlerror_guard_end();
}

static void *find_target_unnoticed(const struct row *row, const void *caller)
{
    struct search search = {row, caller, NULL};
    run_sheltered(run_search, &search);
    return search.target;
}

void *binding_resolve(const struct row *row, const void *caller)
{
    void *target = find_target_unnoticed(row, caller);
    if (!target)
        return no_such_function;
    shelter_begin();
    struct binding *binding = lasting_allocate(sizeof *binding);
    shelter_end();
    if (binding) {
        struct binding *_Atomic *list = &linked_bindings[row_id(row)];
        struct binding *head = *list;
        binding->caller = module_at(caller);
        binding->target = target;
        do
            binding->next = head;
        while (!atomic_compare_exchange_weak(list, &head, binding));
    }
    return target;
}

/* Only --default-stream calls a twin that the program never looked up. */
void *binding_resolve_looked_up(const struct row *row)
{
    void *target = find_target_unnoticed(row, looked_up_targets[row_id(row_twin(row))]);
    looked_up_targets[row_id(row)] = target;
    return target ? target : (void *)no_such_function;
}

void *binding_looked_up_hook_for(const struct row *row, void *real)
{
    void *known = NULL;
    atomic_compare_exchange_strong(&looked_up_targets[row_id(row)], &known, real);
    return !known || known == real ? row_looked_up_hook(row) : NULL;
}

void *binding_hook_for(const struct row *row, void *real)
{
    /* Where it can, give the same address as linking does: programs compare them. */
    if (in_global_scope(row) == real)
        return row_linked_hook(row);
    if (row->library != LIBRARY_DRIVER) {
        bool same_version =
            in_own_scope(row, loader_object(real)) == real && find_target(row, NULL) == real;
        return same_version ? row_linked_hook(row) : NULL;
    }
    return binding_looked_up_hook_for(row, real);
}

static bool is_stale(const struct binding *binding)
{
    return !module_at(binding->target) ||
           (binding->caller && module_at((const void *)binding->caller->start) != binding->caller);
}

void binding_forget_unloaded(void)
{
    for (size_t id = 0; id < ROW_COUNT; id++) {
        /* An unlinked binding is not freed: another thread may be walking through it. */
        struct binding *_Atomic *link = &linked_bindings[id];
        for (struct binding *binding; (binding = *link);) {
            if (is_stale(binding))
                atomic_compare_exchange_strong(link, &binding, binding->next);
            else
                link = &binding->next;
        }
        if (looked_up_targets[id] && !module_at(looked_up_targets[id]))
            looked_up_targets[id] = NULL;
    }
}
