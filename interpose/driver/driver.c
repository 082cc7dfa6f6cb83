#include "interpose/driver/driver.h"

#include "interpose/driver/kernels.h"
#include "interpose/linker/loader.h"
#include "src/stack/loaded/modules.h"
#include "src/support/dlerror_guard.h"
#include "src/support/shelter.h"

HOT_DATA struct driver_functions driver;
HOT_DATA atomic_bool driver_found;

/* `function` may be another preloaded library's. */
static const struct link_map *driver_object(const void *function)
{
    const struct module *module = module_at(function);
    if (module && module->role == MODULE_DRIVER)
        return loader_object(function);
    const void *mark = loader_symbol_anywhere("cuDriverGetVersion", NULL);
    return loader_object(mark ? mark : function);
}

/* No lock, since the dynamic linker's is taken meanwhile. Racing threads store the same. */
void driver_find(const void *function)
{
    shelter_begin();
    dlerror_guard_begin();
    const struct link_map *object = driver_object(function);
#define ASK(member, symbol, parameters) driver.member = loader_symbol_from(object, symbol, NULL);
#include "interpose/driver/driver.def"
#undef ASK
    atomic_store_explicit(&driver_found, object != loader_own_object(), memory_order_release);
    dlerror_guard_end();
    shelter_end();
}

void driver_forget_unloaded(void)
{
    if (!driver_found || module_at(driver.current_context))
        return;
    driver_found = false;
    driver = (struct driver_functions){0};
    kernels_forget_handles();
}

handle driver_green_context(handle green)
{
    CUcontext context = NULL;
    if (!green || DRIVER_ASK(green_context, &context, (void *)green) != CUDA_SUCCESS)
        return 0;
    return (handle)context;
}
