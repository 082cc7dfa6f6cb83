#include "interpose/intrusive/exact/sanitizer_api.h"

#include "interpose/linker/loader.h"
#include "src/output/note.h"
#include "src/support/common.h"
#include "src/support/file.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define API_FILE "libsanitizer-public.so"
#define REMEDY                                                                                     \
    "Install it with `pip install 'nvidia-cuda-sanitizer-api<13.5'` or with the toolkit's "        \
    "compute-sanitizer, or name its folder in STREAMSAN_SANITIZER_API"

struct search {
    bool loaded, is_13_5;
    struct text refusal; /* why the first copy that was found is of no use */
};

static int driver_version(void)
{
    void *cuda = loader_next()->dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*ask)(int *) = cuda ? loader_symbol(cuda, "cuDriverGetVersion", NULL) : NULL;
    int version = 0;
    return ask && ask(&version) == 0 ? version : 0;
}

/* Version 13.5 subscribes to an older driver without complaint, and then crashes in the first
 * sanitizerPatchModule. The API cannot be asked for its version, so this looks for the name of an
 * instruction that it was the first to patch. */
static bool is_13_5_or_later(const char *path)
{
    static const char mark[] = "ClusterLaunchControl";
    struct text content = {0};
    bool is_new = file_read(path, SIZE_MAX, &content) == 0 &&
                  memmem(text_string(&content), content.length, mark, strlen(mark));
    text_free(&content);
    return is_new;
}

static void try_file(struct search *search, const char *path)
{
    if (search->loaded || access(path, F_OK) != 0)
        return;
    enum { CUDA_13_5 = 13050 };
    search->is_13_5 = is_13_5_or_later(path);
    bool too_new = search->is_13_5 && driver_version() < CUDA_13_5;
    search->loaded = !too_new && loader_next()->dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (search->loaded && search->refusal.length)
        report_note("%s; using %s", text_string(&search->refusal), path);
    else if (too_new && !search->refusal.length)
        text_printf(&search->refusal,
                    "the Sanitizer API in %s is version 13.5 or later, and needs a driver for "
                    "CUDA 13.5",
                    path);
    else if (!search->loaded && !search->refusal.length)
        text_printf(&search->refusal, "the Sanitizer API does not load: %s",
                    loader_next()->dlerror());
}

/* `folder` is the library's own, a toolkit, a toolkit's `bin`, or Python's site-packages. */
static void try_folder(struct search *search, const char *folder, size_t length)
{
    static const char *const places[] = {
        "",
        "compute-sanitizer/",
        "../compute-sanitizer/",
        "nvidia/cu13/compute-sanitizer/",
        "nvidia/cu13/lib/",
        "nvidia/cuda_sanitizer_api/lib/",
    };
    for (size_t i = 0; i < COUNT_OF(places) && length && !search->loaded; i++) {
        struct text path = {0};
        text_printf(&path, "%.*s/%s" API_FILE, (int)length, folder, places[i]);
        try_file(search, text_string(&path));
        text_free(&path);
    }
}

/* Takes NULL too. */
static void try_folders(struct search *search, const char *list)
{
    while (list && *list) {
        size_t length = strcspn(list, ":");
        try_folder(search, list, length);
        list += length + (list[length] == ':');
    }
}

/* A Python program that uses CUDA has some library from its site-packages loaded by now. */
static int list_site_packages(struct dl_phdr_info *object, size_t size, void *list)
{
    (void)size;
    const char *found = strstr(object->dlpi_name, "-packages/");
    struct text folder = {0};
    if (found)
        text_printf(&folder, "%.*s-packages:", (int)(found - object->dlpi_name), object->dlpi_name);
    if (found && !strstr(text_string(list), text_string(&folder)))
        text_puts(list, text_string(&folder));
    text_free(&folder);
    return 0;
}

bool sanitizer_api_load(struct text *problem, bool *is_13_5)
{
    struct text site_packages = {0};
    dl_iterate_phdr(list_site_packages, &site_packages);
    const char *const lists[] = {
        secure_getenv("STREAMSAN_SANITIZER_API"),
        secure_getenv("LD_LIBRARY_PATH"),
        text_string(&site_packages),
        secure_getenv("CUDA_HOME"),
        secure_getenv("CONDA_PREFIX"),
        secure_getenv("PATH"),
        "/usr/local/cuda:/usr/lib/nvidia-cuda-toolkit",
        SANITIZER_FALLBACK,
    };
    struct search search = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        try_folders(&search, lists[i]);
    if (!search.loaded)
        text_printf(problem, "%s. " REMEDY,
                    search.refusal.length ? text_string(&search.refusal)
                                          : "NVIDIA's Sanitizer API (" API_FILE ") was not found");
    text_free(&site_packages);
    text_free(&search.refusal);
    *is_13_5 = search.is_13_5;
    return search.loaded;
}
