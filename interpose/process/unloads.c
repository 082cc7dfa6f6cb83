#include "interpose/process/unloads.h"

#include "interpose/driver/driver.h"
#include "interpose/entry/entry.h"
#include "interpose/linker/binding.h"
#include "interpose/linker/loader.h"
#include "interpose/linker/proc_address.h"
#include "src/stack/loaded/modules.h"
#include "src/support/shelter.h"

#include <dlfcn.h>

HOT_DATA atomic_uint dlclose_calls_running;

static int read_unloads(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(unsigned long long *)unloads = object->dlpi_subs;
    return 1;
}

void unloads_catch_up(void)
{
    static _Atomic unsigned long long followed;
    unsigned long long unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    if (unloads == followed)
        return;
    shelter_begin();
    modules_unloaded();
    binding_forget_unloaded();
    proc_address_forget_unloaded();
    driver_forget_unloaded();
    followed = unloads;
    shelter_end();
}

EXPORT int dlclose(void *handle)
{
    dlclose_calls_running++;
    int result = loader_next()->dlclose(handle);
    struct entry entry = checker_enter();
    unloads_catch_up();
    checker_leave(entry);
    dlclose_calls_running--;
    return result;
}
