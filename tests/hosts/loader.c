/* A program that links no CUDA and loads libraries that do, as Python and the JVM would. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

static void *loaded(void *library)
{
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return library;
}

static void *enter(void *library)
{
    void (*plugin_main)(void) = loaded(dlsym(loaded(library), "plugin_main"));
    plugin_main();
    return library;
}

/* Loads all the libraries before it calls any. */
static void open_all(char **paths, int flags)
{
    for (char **path = paths; *path; path++)
        loaded(dlopen(*path, flags));
    for (char **path = paths; *path; path++)
        enter(dlopen(*path, flags));
}

static void local(char **paths)
{
    open_all(paths, RTLD_NOW | RTLD_LOCAL);
}

static void global(char **paths)
{
    open_all(paths, RTLD_LAZY | RTLD_GLOBAL);
}

static void deep_bind(char **paths)
{
    open_all(paths, RTLD_NOW | RTLD_DEEPBIND);
}

static void new_namespace(char **paths)
{
    enter(dlmopen(LM_ID_NEWLM, paths[0], RTLD_NOW));
}

/* Each library is likely to land where the one before it was. */
static void reload(char **paths)
{
    for (; *paths; paths++) {
        MUST(dlclose(enter(dlopen(*paths, RTLD_NOW))));
        printf("still loaded: %d\n", dlopen(*paths, RTLD_NOW | RTLD_NOLOAD) != NULL);
    }
}

static void *keep_reloading(void *path)
{
    enum { ROUNDS = 30 };
    for (int round = 0; round < ROUNDS; round++)
        MUST(dlclose(loaded(dlopen(path, RTLD_NOW))));
    return NULL;
}

/* With CALL_ON_LOAD, one thread calls CUDA under the dynamic linker's lock while the other, which
 * needs that lock to unwind and name frames, calls it too. */
static void call_while_loading(char **paths)
{
    enum { CALLS = 200 };
    /* CUDA starts first, since that loads libraries under a lock of its own. */
    void *library = enter(dlopen(paths[0], RTLD_NOW));
    pthread_t thread;
    MUST(setenv("CALL_ON_LOAD", "1", 1));
    MUST(pthread_create(&thread, NULL, keep_reloading, paths[1]));
    for (int call = 0; call < CALLS; call++)
        enter(library);
    MUST(pthread_join(thread, NULL));
}

static int print_if_cuda(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (strstr(object->dlpi_name, "libcuda"))
        printf("loaded: %s\n", object->dlpi_name);
    return 0;
}

static void probe_scope(void *scope, const char *symbol)
{
    errno = EDOM;
    void *found = dlsym(scope, symbol);
    int error = errno;
    const char *message = dlerror();
    printf("%s: %s, errno %d, %s\n", symbol, found ? "found" : "absent", error,
           message ? message : "no error");
}

static void probe(char **symbols)
{
    for (; *symbols; symbols++) {
        probe_scope(RTLD_DEFAULT, *symbols);
        probe_scope(RTLD_NEXT, *symbols);
        probe_scope(dlopen(NULL, RTLD_NOW), *symbols);
    }
    dl_iterate_phdr(print_if_cuda, NULL);
}

/* A library that was opened RTLD_LOCAL stays invisible to the program's own probes. */
static void probe_after_local(char **arguments)
{
    enter(dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL));
    probe(arguments + 1);
}

static void privileged(char **paths)
{
    printf("secure: %lu\n", getauxval(AT_SECURE));
    loaded(dlopen(paths[0], RTLD_NOW)); /* the driver, since no search path applies here */
    local(paths + 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"local", local},           {"global", global},
        {"deep_bind", deep_bind},   {"new_namespace", new_namespace},
        {"reload", reload},         {"call_while_loading", call_while_loading},
        {"probe", probe},           {"probe_after_local", probe_after_local},
        {"privileged", privileged}, {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
