#include "interpose/hooks/peer_tools.h"

#include "interpose/hooks/call.h"

#include <link.h>
#include <string.h>

typedef void annotation(const char *file, int line);
extern annotation AnnotateIgnoreSyncEnd __attribute__((weak));
extern annotation AnnotateIgnoreWritesBegin __attribute__((weak));
extern annotation AnnotateIgnoreWritesEnd __attribute__((weak));

/* To ThreadSanitizer, ignoring writes means reads too. */
void peer_tsan_ignore(bool begin)
{
    if (!AnnotateIgnoreSyncEnd || !AnnotateIgnoreWritesBegin || !AnnotateIgnoreWritesEnd)
        return;
    (begin ? AnnotateIgnoreSyncBegin : AnnotateIgnoreSyncEnd)(__FILE__, __LINE__);
    (begin ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
}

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

bool peer_objects_to_failed_queries(void)
{
    static _Atomic int present = -1;
    if (present < 0)
        present = dl_iterate_phdr(is_compute_sanitizer, NULL);
    return present && !inside_runtime_call();
}
