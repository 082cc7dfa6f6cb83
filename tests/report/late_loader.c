/* Preloaded behind the checker. Does what another thread may: as soon as one.so is unloaded, and
 * before the checker's dlclose has returned, it loads $NEXT_PLUGIN and calls it. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) int dlclose(void *handle)
{
    int (*real_dlclose)(void *) = dlsym(RTLD_NEXT, "dlclose");
    char *path = strdup(((struct link_map *)handle)->l_name);
    int result = real_dlclose(handle);
    void *still_loaded = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (still_loaded) {
        real_dlclose(still_loaded);
    } else if (strstr(path, "one.so")) {
        int (*plugin_run)(void) = dlsym(dlopen(getenv("NEXT_PLUGIN"), RTLD_NOW), "plugin_run");
        plugin_run();
    }
    free(path);
    return result;
}
