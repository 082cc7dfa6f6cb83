/* dlopen, dlmopen and dlerror: the checker follows what is loaded, and changes nothing. */
#include "interpose/entry/entry.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/stubs.h"
#include "interpose/linker/unchecked.h"
#include "interpose/linker/unknown.h"
#include "src/stack/loaded/modules.h"
#include "src/support/dlerror_guard.h"
#include "src/support/shelter.h"

#include <dlfcn.h>
#include <string.h>

static void before_loading(const char *path, int flags, const char *bypass)
{
    if (!path || (flags & RTLD_NOLOAD))
        return;
    struct entry entry = checker_enter();
    shelter_begin();
    unknown_imports_are_due = true;
    if (bypass || (flags & RTLD_DEEPBIND))
        unchecked_library(path, bypass ? bypass : "RTLD_DEEPBIND");
    if (strchr(path, '/'))
        modules_hold_file(path);
    shelter_end();
    checker_leave(entry);
}

struct detour detour_dlopen(const char *path, int flags)
{
    before_loading(path, flags, NULL);
    return (struct detour){loader_next()->dlopen, NULL};
}

struct detour detour_dlmopen(long space, const char *path, int flags)
{
    before_loading(path, flags, space == LM_ID_BASE ? NULL : "dlmopen");
    return (struct detour){loader_next()->dlmopen, NULL};
}

EXPORT char *dlerror(void)
{
    return dlerror_guard_translate(loader_next()->dlerror());
}
