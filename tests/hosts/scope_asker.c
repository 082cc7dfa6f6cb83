/* A library whose look-ups succeed only if dlsym sees it as the caller: it is opened RTLD_LOCAL,
 * and only its own dependency, scope_provider.c, defines these names. */
#include <dlfcn.h>
#include <stdio.h>

static void ask(const char *scope_name, void *scope, const char *symbol)
{
    int (*function)(void) = dlsym(scope, symbol);
    printf("%s %s: %d\n", scope_name, symbol, function ? function() : 0);
}

int shadowed(void)
{
    return 1;
}

void plugin_main(void)
{
    ask("default", RTLD_DEFAULT, "shadowed");
    ask("next", RTLD_NEXT, "shadowed");
    ask("default", RTLD_DEFAULT, "cuNotOfCuda");
    ask("next", RTLD_NEXT, "cuNotOfCuda");
}
