/* Objects are learnt of one by one, when an address in them is first asked about. */
#include "src/finding/names.h"
#include "src/output/locks.h"
#include "src/output/note.h"
#include "src/stack/loaded/objects.h"
#include "src/stack/names/frame_names.h"
#include "src/stack/names/symbols.h"
#include "src/support/common.h"
#include "src/support/lasting.h"
#include "src/support/shelter.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { OBJECT_LIMIT = 8192 };

/* Python wheels add a hash after a hyphen: libcudart-09529672.so.12. */
static const struct {
    const char *pattern;
    enum module_role role;
} known_names[] = {
    {"libstreamsan*", MODULE_CHECKER},        {"libcudf_identify_stream_usage_*", MODULE_CHECKER},
    {"libcuda.so*", MODULE_DRIVER},           {"libcudart[.-]*", MODULE_RUNTIME},
    {"libcublas[.-]*", MODULE_VENDOR},        {"libcublasLt[.-]*", MODULE_VENDOR},
    {"libcufft[.-]*", MODULE_VENDOR},         {"libcufftMp[.-]*", MODULE_VENDOR},
    {"libcurand[.-]*", MODULE_VENDOR},        {"libcusolver[.-]*", MODULE_VENDOR},
    {"libcusolverM[gp][.-]*", MODULE_VENDOR}, {"libcusparse[.-]*", MODULE_VENDOR},
    {"libcusparseLt[.-]*", MODULE_VENDOR},    {"libcudnn[._-]*", MODULE_VENDOR},
    {"libnccl[.-]*", MODULE_VENDOR},          {"libnpp[cis]*.so.[0-9]*", MODULE_VENDOR},
    {"libnvjpeg[.-]*", MODULE_VENDOR},        {"libcutensor[.-]*", MODULE_VENDOR},
    {"libcufile[.-]*", MODULE_VENDOR},        {"libcudss[.-]*", MODULE_VENDOR},
    {"libnvshmem_host[.-]*", MODULE_VENDOR},  {"libnvcomp[.-]*", MODULE_VENDOR},
    {"libcustatevec[.-]*", MODULE_VENDOR},    {"libcutensornet[.-]*", MODULE_VENDOR},
    {"libnvinfer[._-]*", MODULE_VENDOR},
};

enum { RECENT_OBJECTS = 64 };

HOT_DATA _Atomic uintptr_t objects_generation;

static struct object *objects[OBJECT_LIMIT];
static atomic_size_t object_count;

/* A program's calls come from a few libraries in turn. */
static HOT_DATA struct object *_Atomic recent[RECENT_OBJECTS];
static PER_THREAD uintptr_t last_miss;

static bool holds(const struct object *object, uintptr_t address)
{
    return module_holds(&object->module, address) &&
           !atomic_load_explicit(&object->unloaded, memory_order_relaxed);
}

static struct object *find_known(uintptr_t address)
{
    for (size_t i = 0, count = object_count; i < count; i++)
        if (holds(objects[i], address))
            return objects[i];
    return NULL;
}

static enum module_role role_of(const struct object *object)
{
    if (!object->is_program && holds(object, (uintptr_t)role_of))
        return MODULE_CHECKER;
    for (size_t i = 0; i < COUNT_OF(known_names); i++)
        if (fnmatch(known_names[i].pattern, object->module.name, 0) == 0)
            return known_names[i].role;
    return MODULE_USER;
}

/* Fills in all that the program headers say. */
static void measure(const struct dl_phdr_info *info, struct object *object)
{
    *object = (struct object){.module.start = UINTPTR_MAX, .bias = info->dlpi_addr};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object->eh_frame_header = (const unsigned char *)start;
        if (segment->p_type == PT_LOAD && start < object->module.start)
            object->module.start = start;
        if (segment->p_type == PT_LOAD && end > object->module.end)
            object->module.end = end;
    }
}

/* If the dynamic linker was run as a command, the kernel takes that for the program. */
static const char *program_file(void)
{
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    /* Valgrind and QEMU answer for the first of these alone, which ends with the main thread. */
    if (getauxval(AT_BASE))
        return access("/proc/self/exe", F_OK) == 0 ? "/proc/self/exe" : "/proc/thread-self/exe";
    return started_as && !is_system_library(path_base(started_as)) ? started_as
                                                                   : program_invocation_name;
}

static char *path_of(const struct dl_phdr_info *info)
{
    const char *name = info->dlpi_name;
    char *path = *name == '/' ? NULL : realpath(*name ? name : program_file(), NULL);
    return path ? path : strdup(*name ? name : program_invocation_name);
}

/* An object that is loaded again, just as it was, keeps its number and its symbols. */
static struct object *find_unloaded_twin(const struct object *fresh)
{
    for (size_t i = 0; fresh->identity.build_id[0] && i < object_count; i++)
        if (objects[i]->bias == fresh->bias &&
            identity_equals(&objects[i]->identity, &fresh->identity) &&
            strcmp(objects[i]->module.path, fresh->module.path) == 0)
            return objects[i];
    return NULL;
}

static struct object *add_object(const struct dl_phdr_info *info, struct object *fresh)
{
    char *path = path_of(info);
    if (!path)
        return NULL;
    fresh->module.path = path;
    fresh->module.name = path_base(path);
    fresh->is_program = !info->dlpi_name[0];
    fresh->module.role = role_of(fresh);
    identity_of_loaded(&fresh->identity, info);

    struct object *object = find_unloaded_twin(fresh);
    if (object) {
        object->unloaded = false;
    } else if (object_count < OBJECT_LIMIT && (object = lasting_allocate(sizeof *object))) {
        *object = *fresh;
        if (object->module.role != MODULE_CHECKER && object->module.role != MODULE_DRIVER &&
            !image_take_held(&object->image, info->dlpi_name))
            image_map(&object->image, object->is_program ? program_file() : path);
        object->number = (uint16_t)(object_count + 1);
        objects[object_count] = object;
        object_count++;
        return object;
    }
    free(path);
    return object;
}

struct search {
    uintptr_t address;
    struct object *found;
};

static int add_if_it_holds(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct object fresh;
    measure(info, &fresh);
    if (!holds(&fresh, search->address))
        return 0;
    search->found = add_object(info, &fresh);
    return 1;
}

static void run_search(void *argument)
{
    struct search *search = argument;
    report_lock(LOCK_MODULES);
    search->found = find_known(search->address);
    bool exists = search->found || dl_iterate_phdr(add_if_it_holds, search);
    report_unlock(LOCK_MODULES);
    if (exists && !search->found)
        report_note(
            "no room for more loaded objects (the limit is %d): backtraces stop at new ones",
            OBJECT_LIMIT);
}

static struct object *discover(uintptr_t address)
{
    int saved_errno = errno;
    struct search search = {address, NULL};
    run_sheltered(run_search, &search);
    errno = saved_errno;
    return search.found;
}

static struct object *_Atomic *recent_slot(uintptr_t address)
{
    return &recent[(address >> 21) % RECENT_OBJECTS];
}

static NEVER_INLINE struct object *find_slowly(uintptr_t address)
{
    struct object *object = find_known(address);
    if (!object && address != last_miss)
        object = discover(address);
    if (object)
        *recent_slot(address) = object;
    else
        last_miss = address;
    return object;
}

struct object *object_at(uintptr_t address)
{
    struct object *object = *recent_slot(address);
    return LIKELY(object && holds(object, address)) ? object : find_slowly(address);
}

HOT_CODE const struct module *module_at(const void *address)
{
    struct object *object = object_at((uintptr_t)address);
    return object ? &object->module : NULL;
}

struct object *object_numbered(uint16_t number)
{
    return number ? objects[number - 1] : NULL;
}

static int mark_present(struct dl_phdr_info *info, size_t size, void *present)
{
    (void)size;
    struct object loaded;
    measure(info, &loaded);
    const struct object *known = find_known(loaded.module.start);
    if (!known || known->bias != loaded.bias)
        return 0;
    identity_of_loaded(&loaded.identity, info);
    ((bool *)present)[known->number - 1] = identity_equals(&known->identity, &loaded.identity);
    return 0;
}

/* The file leaves the process's maps as it would without us, unless it may be needed and could not
 * be read again. */
static void retire(struct object *object)
{
    if (object->in_a_backtrace)
        objects_generation++;
    if (!object->in_a_backtrace || image_is_at(&object->image, object->module.path))
        symbols_close(object);
}

void modules_unloaded(void)
{
    images_release_unloaded();
    if (!object_count)
        return;
    static bool present[OBJECT_LIMIT];
    report_lock(LOCK_SYMBOLS);
    report_lock(LOCK_MODULES);
    memset(present, 0, object_count);
    dl_iterate_phdr(mark_present, present);
    for (size_t i = 0; i < object_count; i++)
        if (!present[i] && !atomic_exchange(&objects[i]->unloaded, true))
            retire(objects[i]);
    report_unlock(LOCK_MODULES);
    report_unlock(LOCK_SYMBOLS);
}
