/* Usage: importer LIBRARY ARGUMENT...
 * Loads the library as Python loads a module, outside the global scope, and calls its `run`. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = library ? dlsym(library, "run") : NULL;
    if (!run)
        errx(1, "%s", dlerror());
    return run(argc - 2, argv + 2);
}
