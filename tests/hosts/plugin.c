/* A library for loader.c. Built several times, each with its own PLUGIN_WORK and FILL. */
#include "tests/hosts/host.h"

#ifndef PLUGIN_WORK
#define PLUGIN_WORK first_plugin_work
#endif
#ifndef FILL
#define FILL fill_with_runtime
#endif

static OWN_FRAME void PLUGIN_WORK(void)
{
    FILL();
    fflush(stdout); /* under dlmopen, this library has a C library of its own */
}

__attribute__((visibility("default"))) void plugin_main(void)
{
    PLUGIN_WORK();
}

__attribute__((constructor)) static void in_plugin_constructor(void)
{
    if (getenv("CALL_ON_LOAD"))
        PLUGIN_WORK();
}
