#include "src/cli/launch/preload.h"

#include "src/cli/base.h"
#include "src/cli/launch/environment.h"
#include "src/support/common.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define LIBRARY_NAME "libstreamsan.so"
#define ASAN_HELPER_NAME "libstreamsan_asan.so"
#define ASAN_ANY_ORDER "verify_asan_link_order=0"

static bool holds(const char *folder, const char *name)
{
    char *path = string_printf("%s/%s", folder, name);
    bool found = access(path, R_OK) == 0;
    free(path);
    return found;
}

char *find_library_folder(void)
{
    static const char *const places[] = {"../lib", "../lib64", "."};
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        program = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!program)
        die("cannot tell where this program is, so cannot find " LIBRARY_NAME);
    const char *home = dirname(program);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *place = string_printf("%s/%s", home, places[i]);
        char *folder = holds(place, LIBRARY_NAME) ? realpath(place, NULL) : NULL;
        free(place);
        if (folder) {
            free(program);
            return folder;
        }
    }
    die("cannot find %s/../lib/" LIBRARY_NAME "; keep bin/ and lib/ side by side", home);
}

enum entry_class { SANITIZER_RUNTIME, OURS, USERS };

static enum entry_class classify(const char *entry)
{
    static const char *const runtimes[] = {"libasan.so", "libtsan.so", "liblsan.so", "libhwasan.so",
                                           "libclang_rt."};
    const char *name = strrchr(entry, '/') ? strrchr(entry, '/') + 1 : entry;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (starts_with(name, runtimes[i]))
            return SANITIZER_RUNTIME;
    return strcmp(name, LIBRARY_NAME) == 0 || strcmp(name, ASAN_HELPER_NAME) == 0 ? OURS : USERS;
}

static void add_entry(struct text *list, const char *entry)
{
    text_printf(list, "%s%s", list->length ? ":" : "", entry);
}

static void copy_entries(struct text *list, const json_t *environment, enum entry_class wanted)
{
    const char *preload = environment_get(environment, "LD_PRELOAD");
    char *entries = must(strdup(preload ? preload : ""));
    char *rest = entries;
    for (char *entry; (entry = strtok_r(rest, " :", &rest));)
        if (classify(entry) == wanted)
            add_entry(list, entry);
    free(entries);
}

static void add_ours(struct text *list, const char *folder, const char *name)
{
    char *path = string_printf("%s/%s", folder, name);
    add_entry(list, path);
    free(path);
}

/* A sanitizer's runtime stays first. We come before the user's other libraries, since one that
 * defines CUDA's functions would hide the calls from us. */
static void set_preload(json_t *environment, const char *folder)
{
    struct text list = {0};
    copy_entries(&list, environment, SANITIZER_RUNTIME);
    if (folder)
        add_ours(&list, folder, LIBRARY_NAME);
    if (folder && holds(folder, ASAN_HELPER_NAME))
        add_ours(&list, folder, ASAN_HELPER_NAME);
    copy_entries(&list, environment, USERS);
    environment_set(environment, "LD_PRELOAD", list.length ? list.bytes : NULL);
    text_free(&list);
}

void preload_add(json_t *environment, const char *folder)
{
    set_preload(environment, folder);
    /* ASan wants to be first so that no library replaces its malloc, and ours does not. Preloading
     * its runtime instead would turn on leak checks in every other process of the run. The helper
     * library says the same where a script replaces ASAN_OPTIONS. */
    const char *asan = environment_get(environment, "ASAN_OPTIONS");
    if (!asan || !strstr(asan, ASAN_ANY_ORDER))
        environment_extend(environment, "ASAN_OPTIONS", ASAN_ANY_ORDER, ":", true);
}

char *preload_with_checker(const char *list, const char *folder)
{
    json_t *environment = must(json_object());
    environment_set(environment, "LD_PRELOAD", list);
    set_preload(environment, folder);
    char *mended = must(strdup(environment_get(environment, "LD_PRELOAD")));
    json_decref(environment);
    return mended;
}

void preload_remove(json_t *environment)
{
    set_preload(environment, NULL);
}
