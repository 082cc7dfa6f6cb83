#include "interpose/intrusive/exact/module/patching.h"

#include "interpose/intrusive/exact/module/images.h"
#include "src/model/operation.h"
#include "src/support/common.h"

#include <pthread.h>
#include <stdlib.h>

enum { LEAST_PATIENCE = 4, MOST_PATIENCE = 64 };

/* Launches of any module since the last that was recorded. After QUIET_SPELL of them, recording is
 * over for now, and every module may go off. */
enum { QUIET_SPELL = 128 };
static _Atomic uint64_t unrecorded_launches;

struct patch {
    Sanitizer_InstructionId instruction;
    const char *function;
};

static const struct patch needed_patches[] = {
    {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "on_access"},
    {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "on_async_copy"},
    {SANITIZER_INSTRUCTION_DEVICE_SIDE_MALLOC, "on_heap_allocation"},
    {SANITIZER_INSTRUCTION_DEVICE_ALIGNED_MALLOC, "on_heap_allocation"},
};

/* By number, since older headers lack the names; their libraries refuse these. */
static const struct patch bulk_patches[] = {
    {(Sanitizer_InstructionId)30, "on_bulk_load"},
    {(Sanitizer_InstructionId)35, "on_bulk_store"},
    {(Sanitizer_InstructionId)37, "on_bulk_reduction"},
};

static const struct patch tensor_patch = {(Sanitizer_InstructionId)43, "on_tensor_load"};
static const struct patch filling_patch = {SANITIZER_INSTRUCTION_MEMCPY_ASYNC,
                                           "on_filling_async_copy"};
static bool fills_with_zeros;

/* The API wants its patching calls serialized. Launches do not wait for that lock. */
static pthread_mutex_t patching_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct map contexts_with_patches;

static pthread_mutex_t modules_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map modules; /* changed only under both locks, so either will do for reading */

static bool load_patches(CUcontext context)
{
    return map_get(&contexts_with_patches, (handle)context) ||
           (sanitizerAddPatches(patches_image, context) == SANITIZER_SUCCESS &&
            map_put(&contexts_with_patches, (handle)context, context));
}

static bool choose_patches(CUmodule module, const struct patch *patches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sanitizerPatchInstructions(patches[i].instruction, module, patches[i].function) !=
            SANITIZER_SUCCESS)
            return false;
    return true;
}

/* Returns whether the needed ones were accepted. */
static bool choose_all_patches(CUmodule module, bool *sees_bulk)
{
    if (!choose_patches(module, needed_patches, COUNT_OF(needed_patches)))
        return false;
    *sees_bulk = choose_patches(module, bulk_patches, COUNT_OF(bulk_patches));
    choose_patches(module, &tensor_patch, 1);
    if (fills_with_zeros)
        choose_patches(module, &filling_patch, 1);
    return true;
}

/* Takes NULL to forget the module. */
static void remember(CUmodule module, struct patched_module *entry)
{
    pthread_mutex_lock(&modules_lock);
    struct patched_module *dropped = map_remove(&modules, (handle)module);
    if (entry && !map_put(&modules, (handle)module, entry))
        dropped = entry;
    pthread_mutex_unlock(&modules_lock);
    if (dropped)
        cubin_free(dropped->cubin);
    free(dropped);
}

/* NULL on failure. A module that cannot be covered is left alone: it may be as huge as NCCL's. */
static struct patched_module *patch_new_module(const Sanitizer_ResourceModuleData *data)
{
    bool sees_bulk;
    if (!load_patches(data->context) || !choose_all_patches(data->module, &sees_bulk))
        return NULL;
    struct cubin *cubin = cubin_read(data->pCubin, data->cubinSize, sees_bulk);
    struct patched_module *entry = cubin ? malloc(sizeof *entry) : NULL;
    if (!entry) {
        cubin_free(cubin);
        return NULL;
    }
    if (!cubin->gap && sanitizerPatchModule(data->module) != SANITIZER_SUCCESS)
        cubin->gap = GAP_UNPATCHED;
    *entry = (struct patched_module){data->context,
                                     data->module,
                                     cubin,
                                     .is_on = !cubin->gap,
                                     .stays_off = cubin->gap,
                                     .patience = LEAST_PATIENCE};
    return entry;
}

void patching_start(bool is_api_13_5)
{
    fills_with_zeros = is_api_13_5;
}

void patching_module_loaded(const Sanitizer_ResourceModuleData *data)
{
    pthread_mutex_lock(&patching_lock);
    remember(data->module, patch_new_module(data));
    pthread_mutex_unlock(&patching_lock);
}

void patching_module_unloading(CUmodule module)
{
    pthread_mutex_lock(&patching_lock);
    remember(module, NULL);
    pthread_mutex_unlock(&patching_lock);
}

void patching_context_ending(CUcontext context)
{
    pthread_mutex_lock(&patching_lock);
    map_remove(&contexts_with_patches, (handle)context);
    size_t cursor = 0;
    for (struct patched_module *entry; (entry = map_next(&modules, &cursor));) {
        if (entry->context == context) {
            entry->is_on = false;
            entry->stays_off = true;
        }
    }
    pthread_mutex_unlock(&patching_lock);
}

struct patched_module *patching_find(CUmodule module)
{
    pthread_mutex_lock(&modules_lock);
    struct patched_module *entry = map_get(&modules, (handle)module);
    pthread_mutex_unlock(&modules_lock);
    return entry;
}

bool patching_misses_writes(CUcontext context, const char *kernel)
{
    uint64_t key = cubin_key(kernel);
    size_t cursor = 0;
    bool misses = false;
    pthread_mutex_lock(&modules_lock);
    for (const struct patched_module *entry; !misses && (entry = map_next(&modules, &cursor));) {
        const struct kernel_code *code =
            entry->context == context ? map_get(&entry->cubin->kernels, key) : NULL;
        const struct tensor_copies *copies = code ? cubin_tensor_copies(code) : NULL;
        misses =
            code && (entry->stays_off || code->hides_writes || (copies && copies->untraced_stores));
    }
    pthread_mutex_unlock(&modules_lock);
    return misses;
}

bool patching_count_launch(struct patched_module *module, bool recorded)
{
    if (recorded) {
        module->unneeded = 0;
        unrecorded_launches = 0;
        return false;
    }
    bool is_quiet = unrecorded_launches >= QUIET_SPELL || ++unrecorded_launches >= QUIET_SPELL;
    return (++module->unneeded >= module->patience || is_quiet) && module->is_on;
}

static struct patched_module *next_off(size_t *cursor, CUcontext context, const char *kernel)
{
    uint64_t key = kernel ? cubin_key(kernel) : 0;
    for (struct patched_module *entry; (entry = map_next(&modules, cursor));)
        if (entry->context == context && !entry->is_on && !entry->stays_off &&
            (!kernel || map_get(&entry->cubin->kernels, key)))
            return entry;
    return NULL;
}

bool patching_any_off(CUcontext context, const char *kernel)
{
    size_t cursor = 0;
    pthread_mutex_lock(&modules_lock);
    bool found = next_off(&cursor, context, kernel);
    pthread_mutex_unlock(&modules_lock);
    return found;
}

/* Each switch stalls the device. So a module that was needed again soon stays on longer next time.
 */
static void switch_on(struct patched_module *entry)
{
    if (entry->unneeded >= 2 * MOST_PATIENCE)
        entry->patience = LEAST_PATIENCE;
    else if (entry->patience < MOST_PATIENCE)
        entry->patience *= 2U;
    entry->unneeded = 0;
    bool sees_bulk;
    entry->is_on = choose_all_patches(entry->module, &sees_bulk) &&
                   sanitizerPatchModule(entry->module) == SANITIZER_SUCCESS;
    entry->stays_off = !entry->is_on;
}

void patching_switch_on(CUcontext context, const char *kernel)
{
    size_t cursor = 0;
    pthread_mutex_lock(&patching_lock);
    for (struct patched_module *entry; (entry = next_off(&cursor, context, kernel));)
        switch_on(entry);
    pthread_mutex_unlock(&patching_lock);
}

/* The device is idle now, so modules that are well on their way go off too. */
void patching_switch_off(CUcontext context)
{
    size_t cursor = 0;
    pthread_mutex_lock(&patching_lock);
    for (struct patched_module *entry; (entry = map_next(&modules, &cursor));)
        if (entry->context == context && entry->is_on &&
            (unrecorded_launches >= QUIET_SPELL ||
             entry->unneeded >= entry->patience / LEAST_PATIENCE))
            entry->is_on = sanitizerUnpatchModule(entry->module) != SANITIZER_SUCCESS;
    pthread_mutex_unlock(&patching_lock);
}

void patching_keep_off(CUcontext context)
{
    size_t cursor = 0;
    pthread_mutex_lock(&modules_lock);
    for (struct patched_module *entry; (entry = next_off(&cursor, context, NULL));)
        entry->stays_off = true;
    pthread_mutex_unlock(&modules_lock);
}
