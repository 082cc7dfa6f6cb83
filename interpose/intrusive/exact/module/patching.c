#include "interpose/intrusive/exact/module/patching.h"

#include "interpose/intrusive/exact/module/images.h"
#include "src/model/operation.h"
#include "src/support/common.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LEAST_PATIENCE = 4, MOST_PATIENCE = 64 };

/* Launches of any module since the last that was recorded. After QUIET_SPELL of them, recording is
 * over for now and every module goes off: one patched kernel may cost more than all the switches.
 */
enum { QUIET_SPELL = 32 };
static _Atomic uint64_t unrecorded_launches;

/* While a program meets new kernels, a module that went off would soon be needed again, and each
 * switch of a large one takes tens of milliseconds. So every recorded launch keeps all patches on
 * for one launch more, up to this many for each loaded module. */
enum { GRACE_PER_MODULE = 3 };
static _Atomic size_t grace, module_count;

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

static Sanitizer_SubscriberHandle subscriber;

/* Whether the API calls back before each launch. That costs microseconds, so it stops when the last
 * module goes off, and starts again before the next recording. */
static atomic_bool sees_launches = true;
static pthread_mutex_t callback_lock = PTHREAD_MUTEX_INITIALIZER;

/* The API wants its patching calls serialized. The driver calls back with its own lock held, and a
 * switch takes that lock within this one. So a callback never waits for a switch. */
static pthread_mutex_t patching_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool is_switching, sees_bulk_copies;
static struct map contexts_with_patches;

/* Never held across a call to the API. */
static pthread_mutex_t modules_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map modules;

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
static bool choose_all_patches(CUcontext context, CUmodule module)
{
    if (!load_patches(context) || !choose_patches(module, needed_patches, COUNT_OF(needed_patches)))
        return false;
    sees_bulk_copies = choose_patches(module, bulk_patches, COUNT_OF(bulk_patches));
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
    module_count = modules.count;
    pthread_mutex_unlock(&modules_lock);
    if (dropped)
        cubin_free(dropped->cubin);
    free(dropped);
}

/* Returns false, without the lock, if another thread is switching. */
static bool lock_in_callback(void)
{
    while (pthread_mutex_trylock(&patching_lock) != 0) {
        if (is_switching)
            return false;
        sched_yield();
    }
    return true;
}

/* NULL if memory runs out. A module that cannot be covered is left alone: it may be as huge as
 * NCCL's. */
static struct patched_module *read_module(const Sanitizer_ResourceModuleData *data)
{
    struct cubin *cubin = cubin_read(data->pCubin, data->cubinSize, sees_bulk_copies);
    struct patched_module *entry = cubin ? malloc(sizeof *entry) : NULL;
    if (entry)
        *entry = (struct patched_module){data->context, data->module, cubin,
                                         .stays_off = cubin->gap, .patience = LEAST_PATIENCE};
    else
        cubin_free(cubin);
    return entry;
}

static void patch(struct patched_module *entry, bool are_chosen)
{
    entry->is_on = are_chosen && sanitizerPatchModule(entry->module) == SANITIZER_SUCCESS;
    entry->stays_off = !entry->is_on;
}

void patching_start(Sanitizer_SubscriberHandle handle, bool is_api_13_5)
{
    subscriber = handle;
    fills_with_zeros = is_api_13_5;
}

/* During a switch, or while all others are off, the module starts off. It goes on before a launch
 * that needs it. */
void patching_module_loaded(const Sanitizer_ResourceModuleData *data)
{
    bool locked = lock_in_callback();
    bool are_chosen = locked && choose_all_patches(data->context, data->module);
    struct patched_module *entry = read_module(data);
    if (locked && sees_launches && entry && !entry->stays_off)
        patch(entry, are_chosen);
    remember(data->module, entry);
    if (locked)
        pthread_mutex_unlock(&patching_lock);
}

void patching_module_unloading(CUmodule module)
{
    remember(module, NULL);
}

void patching_context_ending(CUcontext context)
{
    if (lock_in_callback()) {
        map_remove(&contexts_with_patches, (handle)context);
        pthread_mutex_unlock(&patching_lock);
    }
    size_t cursor = 0;
    pthread_mutex_lock(&modules_lock);
    for (struct patched_module *entry; (entry = map_next(&modules, &cursor));) {
        if (entry->context == context) {
            entry->is_on = false;
            entry->stays_off = true;
        }
    }
    pthread_mutex_unlock(&modules_lock);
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

static void see_launches(bool wanted)
{
    if (sees_launches == wanted)
        return;
    pthread_mutex_lock(&callback_lock);
    if (sanitizerEnableCallback(wanted, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
                                SANITIZER_CBID_LAUNCH_BEGIN) == SANITIZER_SUCCESS)
        sees_launches = wanted;
    pthread_mutex_unlock(&callback_lock);
}

bool patching_expect_recording(void)
{
    unrecorded_launches = 0;
    see_launches(true);
    return sees_launches;
}

bool patching_count_launch(struct patched_module *module, bool recorded)
{
    if (!module)
        return false;
    if (recorded)
        module->unneeded = 0;
    size_t left = grace; /* threads may miscount it a little */
    if (recorded && left < GRACE_PER_MODULE * module_count)
        grace = left + 1;
    else if (!recorded && left)
        grace = left - 1;
    if (recorded || left)
        return false;
    bool is_unneeded = module->is_on && !module->stays_on && ++module->unneeded >= module->patience;
    return ++unrecorded_launches % QUIET_SPELL == 0 || is_unneeded;
}

static bool is_missed(const struct patched_module *entry, const uint64_t *kernel)
{
    return !entry->is_on && !entry->stays_off &&
           (!kernel || map_get(&entry->cubin->kernels, *kernel));
}

/* The device is idle now, so modules that are well on their way go off too. */
static bool is_unneeded(const struct patched_module *entry, const uint64_t *kernel)
{
    (void)kernel;
    return entry->is_on && !entry->stays_on &&
           (unrecorded_launches >= QUIET_SPELL ||
            entry->unneeded >= entry->patience / LEAST_PATIENCE);
}

static bool is_on(const struct patched_module *entry, const uint64_t *kernel)
{
    (void)kernel;
    return entry->is_on;
}

/* Some module of the context, or of any for NULL, that passes the test, or NULL. */
static struct patched_module *find_any(CUcontext context, const char *kernel,
                                       bool (*test)(const struct patched_module *,
                                                    const uint64_t *))
{
    uint64_t key = cubin_key(kernel);
    size_t cursor = 0;
    struct patched_module *entry;
    pthread_mutex_lock(&modules_lock);
    do
        entry = map_next(&modules, &cursor);
    while (entry && ((context && entry->context != context) || !test(entry, kernel ? &key : NULL)));
    pthread_mutex_unlock(&modules_lock);
    return entry;
}

bool patching_any_off(CUcontext context, const char *kernel)
{
    return find_any(context, kernel, is_missed);
}

static void begin_switch(void)
{
    is_switching = true;
    pthread_mutex_lock(&patching_lock);
}

static void end_switch(void)
{
    pthread_mutex_unlock(&patching_lock);
    is_switching = false;
}

static void switch_on(struct patched_module *entry)
{
    entry->unneeded = 0;
    patch(entry, choose_all_patches(entry->context, entry->module));
}

void patching_switch_on(CUcontext context, const char *kernel)
{
    begin_switch();
    see_launches(true); /* another thread may have switched off since patching_expect_recording */
    for (struct patched_module *entry;
         sees_launches && (entry = find_any(context, kernel, is_missed));)
        switch_on(entry);
    end_switch();
}

/* Each switch stalls the device. So while recording goes on, a module stays on longer each time. */
static void switch_off(struct patched_module *entry)
{
    if (unrecorded_launches >= QUIET_SPELL)
        entry->patience = LEAST_PATIENCE;
    else if (entry->patience < MOST_PATIENCE)
        entry->patience *= 2U;
    entry->is_on = entry->stays_on = sanitizerUnpatchModule(entry->module) != SANITIZER_SUCCESS;
}

bool patching_any_unneeded(CUcontext context)
{
    return find_any(context, NULL, is_unneeded) || (sees_launches && !find_any(NULL, NULL, is_on));
}

void patching_switch_off(CUcontext context)
{
    begin_switch();
    for (struct patched_module *entry; (entry = find_any(context, NULL, is_unneeded));)
        switch_off(entry);
    see_launches(find_any(NULL, NULL, is_on));
    end_switch();
}

void patching_keep_off(CUcontext context)
{
    for (struct patched_module *entry; (entry = find_any(context, NULL, is_missed));)
        entry->stays_off = true;
}
