#include "interpose/linker/loader.h"

#include "src/stack/loaded/modules.h"
#include "src/support/text.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* The first version that dlsym had on this processor. Every later glibc still provides it. */
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define DLSYM_VERSION "GLIBC_2.17"
#else
#error "streamsan supports x86-64 and AArch64"
#endif

static void *(*libc_dlsym)(void *, const char *);
static struct next_functions next;

const struct next_functions *loader_next(void)
{
    /* No lock: this can run inside another library's malloc, and racing threads store the same. */
    static atomic_bool found;
    if (atomic_load_explicit(&found, memory_order_acquire))
        return &next;
    libc_dlsym = dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    next.dlsym = libc_dlsym(RTLD_NEXT, "dlsym");
    next.dlopen = libc_dlsym(RTLD_NEXT, "dlopen");
    next.dlmopen = libc_dlsym(RTLD_NEXT, "dlmopen");
    next.dlclose = libc_dlsym(RTLD_NEXT, "dlclose");
    next.dlerror = libc_dlsym(RTLD_NEXT, "dlerror");
    next.exit = libc_dlsym(RTLD_NEXT, "_exit");
    next.execve = libc_dlsym(RTLD_NEXT, "execve");
    next.execvpe = libc_dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = libc_dlsym(RTLD_NEXT, "fexecve");
    next.fork = libc_dlsym(RTLD_NEXT, "fork");
    next.daemon = libc_dlsym(RTLD_NEXT, "daemon");
    atomic_store_explicit(&found, true, memory_order_release);
    return &next;
}

void *loader_symbol(void *scope, const char *symbol, const char *version)
{
    loader_next();
    /* Volatile, against a tail call: RTLD_NEXT goes by the return address. */
    void *volatile found = version ? dlvsym(scope, symbol, version) : libc_dlsym(scope, symbol);
    return found;
}

static void *in_scope_of(const char *path, const char *symbol, const char *version)
{
    void *scope = *path ? loader_next()->dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!scope)
        return NULL;
    void *found = loader_symbol(scope, symbol, version);
    next.dlclose(scope);
    return found;
}

bool loader_is_interposer_ahead(const void *function)
{
    if (!loader_precedes(loader_object(function), loader_own_object()))
        return false;
    const struct module *module = module_at(function);
    return !module || (module->role != MODULE_DRIVER && module->role != MODULE_RUNTIME);
}

/* Forwarding to our own hook, or to a library that forwards to it, would never end. */
static void *symbol_from_path(const char *path, const char *symbol, const char *version)
{
    void *found = in_scope_of(path, symbol, version);
    if (!found || loader_object(found) == loader_own_object() || loader_is_interposer_ahead(found))
        return NULL;
    return found;
}

void *loader_symbol_from(const struct link_map *object, const char *symbol, const char *version)
{
    return object ? symbol_from_path(object->l_name, symbol, version) : NULL;
}

bool loader_defines(const struct link_map *object, const char *symbol)
{
    return loader_object(in_scope_of(object->l_name, symbol, NULL)) == object;
}

static int add_path(struct dl_phdr_info *object, size_t size, void *paths)
{
    (void)size;
    text_add(paths, object->dlpi_name, strlen(object->dlpi_name) + 1);
    return 0;
}

void *loader_symbol_anywhere(const char *symbol, const char *version)
{
    /* Listed first, because dlopen inside dl_iterate_phdr takes the linker's locks out of order. */
    struct text paths = {0};
    dl_iterate_phdr(add_path, &paths);
    void *found = NULL;
    for (size_t at = 0; !found && at < paths.length; at += strlen(paths.bytes + at) + 1)
        found = symbol_from_path(paths.bytes + at, symbol, version);
    text_free(&paths);
    return found;
}

const struct link_map *loader_object(const void *address)
{
    Dl_info info;
    void *object = NULL;
    return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

const struct link_map *loader_own_object(void)
{
    static const struct link_map *_Atomic own;
    if (!own)
        own = loader_object(&own);
    return own;
}

struct load_order {
    const struct link_map *first, *second;
};

/* 1 if `first` is met before `second`, -1 if after. */
static int meet(struct dl_phdr_info *object, size_t size, void *data)
{
    const struct load_order *order = data;
    (void)size;
    if (object->dlpi_name == order->second->l_name)
        return -1;
    return object->dlpi_name == order->first->l_name;
}

bool loader_precedes(const struct link_map *first, const struct link_map *second)
{
    return first && second && dl_iterate_phdr(meet, &(struct load_order){first, second}) > 0;
}
