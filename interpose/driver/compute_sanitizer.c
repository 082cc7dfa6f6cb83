#include "interpose/driver/compute_sanitizer.h"

#include "interpose/entry/thread.h"
#include "interpose/linker/proc_address.h"
#include "src/stack/loaded/modules.h"

#include <link.h>
#include <string.h>

static int is_compute_sanitizer(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strstr(object->dlpi_name, "libsanitizer-collection") != NULL;
}

/* NVIDIA's libraries hold a runtime, but also launch without it. */
static bool inside_runtime_call(void)
{
    const struct call *call = this_thread.driver;
    if (this_thread.runtime)
        return true;
    const struct module *caller = module_at(call->caller);
    return caller && caller->role != MODULE_VENDOR && call_is_from_runtime(call);
}

bool compute_sanitizer_is_present(void)
{
    static _Atomic int present = -1;
    if (present < 0)
        present = dl_iterate_phdr(is_compute_sanitizer, NULL);
    return present;
}

bool compute_sanitizer_objects_to_failed_queries(void)
{
    return compute_sanitizer_is_present() && !inside_runtime_call();
}
