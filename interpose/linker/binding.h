/* Which real function each hook forwards to: the one that the caller would have got without us. */
#pragma once

#include "interpose/table/table.h"
#include "src/stack/loaded/modules.h"
#include "src/support/common.h"

#include <stdatomic.h>
#include <stddef.h>

/* By calling module, because a process can hold several copies of one runtime (Python wheels
 * bring their own), and a kernel can be launched only through the copy that registered it. */
struct binding {
    const struct module *caller;
    void *target;
    struct binding *_Atomic next;
};

extern struct binding *_Atomic linked_bindings[ROW_COUNT];
extern void *_Atomic looked_up_targets[ROW_COUNT];

void *binding_resolve(const struct row *row, const void *caller);
void *binding_resolve_looked_up(const struct row *row);

/* The target of the row's newest binding if that is the caller's, else NULL. */
static inline void *binding_newest(enum row_id id, const void *caller)
{
    const struct binding *newest = linked_bindings[id];
    const struct module *module = newest ? newest->caller : NULL;
    return module && module_holds(module, (uintptr_t)caller) ? newest->target : NULL;
}

/* Never NULL: with no CUDA loaded, it is a function that says so and fails. */
static inline void *binding_linked(const struct row *row, const void *caller)
{
    const struct module *module = module_at(caller);
    for (const struct binding *known = linked_bindings[row_id(row)]; known; known = known->next)
        if (LIKELY(known->caller == module))
            return known->target;
    return binding_resolve(row, caller);
}

static inline void *binding_looked_up(const struct row *row)
{
    void *target = looked_up_targets[row_id(row)];
    return LIKELY(target) ? target : binding_resolve_looked_up(row);
}

/* The hook to hand out in place of `real`, which a look-up of the row's symbol gave. NULL if no
 * hook would forward to exactly that function. May wipe dlerror(). */
void *binding_hook_for(const struct row *row, void *real);

/* The same for a driver function, but never the hook that linked calls reach. */
void *binding_looked_up_hook_for(const struct row *row, void *real);

/* After a dlclose: forgets the functions and callers that went with it. */
void binding_forget_unloaded(void);
