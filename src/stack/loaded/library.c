#include "src/stack/loaded/library.h"

#include "src/stack/loaded/modules.h"
#include "src/support/text.h"

#include <dlfcn.h>

void *library_open(const char *soname)
{
    /* By path, because a sanitizer's wrapper around dlopen hides our RUNPATH. */
    const struct module *own = module_at((const void *)library_open);
    struct text path = {0};
    if (own)
        text_printf(&path, "%.*sstreamsan/%s", (int)(own->name - own->path), own->path, soname);
    void *library =
        path.bytes && *path.bytes == '/' ? dlopen(path.bytes, RTLD_LAZY | RTLD_LOCAL) : NULL;
    text_free(&path);
    return library ? library : dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
}
