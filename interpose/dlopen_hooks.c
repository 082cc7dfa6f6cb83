/* dlopen, dlmopen, dlclose and dlerror: the checker follows what is loaded, and changes nothing. */
#include "interpose/binding.h"
#include "interpose/driver.h"
#include "interpose/loader.h"
#include "interpose/peer_tools.h"
#include "interpose/proc_address.h"
#include "interpose/stubs.h"
#include "interpose/unchecked.h"
#include "src/report/modules.h"
#include "src/support/dlerror_guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static void before_loading(const char *path, int flags, const char *bypass)
{
    if (!path || (flags & RTLD_NOLOAD))
        return;
    int saved_errno = errno;
    peer_hide();
    if (bypass || (flags & RTLD_DEEPBIND))
        unchecked_library(path, bypass ? bypass : "RTLD_DEEPBIND");
    if (strchr(path, '/'))
        modules_hold_file(path);
    peer_show();
    errno = saved_errno;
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

static int read_unloads(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(unsigned long long *)unloads = object->dlpi_subs;
    return 1;
}

static unsigned long long unloads_so_far(void)
{
    unsigned long long unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    return unloads;
}

EXPORT int dlclose(void *handle)
{
    unsigned long long unloads = unloads_so_far();
    int result = loader_next()->dlclose(handle);
    if (unloads_so_far() != unloads) {
        int saved_errno = errno;
        peer_hide();
        modules_unloaded();
        binding_forget_unloaded();
        proc_address_forget_unloaded();
        driver_forget_unloaded();
        peer_show();
        errno = saved_errno;
    }
    return result;
}

EXPORT char *dlerror(void)
{
    return dlerror_guard_translate(loader_next()->dlerror());
}
