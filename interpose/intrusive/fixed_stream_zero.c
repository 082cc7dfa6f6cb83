#include "interpose/intrusive/fixed_stream_zero.h"

#include "src/support/common.h"

#include <fnmatch.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

enum { REMEMBERED_CALLERS = 256 };

static const struct fixing_library rmm = {
    "RMM", "build a second time with per-thread default streams, RMM and cuDF too, and run "
           "'streamsan compare --legacy COMMAND --per-thread COMMAND'"};
static const struct fixing_library cupy = {"CuPy",
                                           "run 'streamsan compare --legacy COMMAND --per-thread "
                                           "\"CUPY_CUDA_PER_THREAD_DEFAULT_STREAM=1 COMMAND\"'"};
static const struct fixing_library pytorch = {
    "PyTorch", "give each thread a torch.cuda.Stream of its own, and check that with streamsan; "
               "PyTorch has no per-thread build"};

/* cuDF may hold RMM statically, as in Spark's jar. */
static const struct {
    const char *path_pattern;
    const struct fixing_library *library;
} known_files[] = {
    {"*/librmm[.-]*", &rmm},
    {"*/libcudf[.-]*", &rmm},
    {"*/cupy/cuda/memory.*", &cupy},
    {"*/libc10_cuda[.-]*", &pytorch},
};

/* Older RMM's pools live in headers. These words are in their type names and error messages, so
 * stripping leaves them. */
static const char *const rmm_words[] = {"stream_ordered_memory_resource", "arena_memory_resource"};

static _Atomic(const struct fixing_library *) found;

/* The dynamic linker's count of loads when its list was last searched. */
static _Atomic unsigned long long loads_searched;

static int match_file(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    if (object->dlpi_adds == loads_searched)
        return 1;
    for (size_t i = 0; i < COUNT_OF(known_files); i++)
        if (fnmatch(known_files[i].path_pattern, object->dlpi_name, 0) == 0)
            found = known_files[i].library;
    return found != NULL;
}

static int match_words(struct dl_phdr_info *object, size_t size, void *module)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R ||
            !module_holds(module, start))
            continue;
        for (size_t j = 0; j < COUNT_OF(rmm_words); j++)
            if (memmem((void *)start, segment->p_filesz, rmm_words[j], strlen(rmm_words[j])))
                found = &rmm;
    }
    return found != NULL;
}

/* A module is listed only after its search, so no thread moves its calls before the answer. */
static void search_caller(const struct module *caller)
{
    static _Atomic(const struct module *) searched[REMEMBERED_CALLERS];
    static atomic_size_t count;
    for (size_t i = 0; i < REMEMBERED_CALLERS && i < count; i++)
        if (searched[i] == caller)
            return;
    dl_iterate_phdr(match_words, (void *)caller);
    searched[count++ % REMEMBERED_CALLERS] = caller;
}

const struct fixing_library *fixing_library_find(const struct module *caller)
{
    if (!found) {
        unsigned long long loads = 0;
        dl_iterate_phdr(match_file, &loads);
        loads_searched = loads;
    }
    if (!found && caller && caller->role == MODULE_USER)
        search_caller(caller);
    return found;
}
