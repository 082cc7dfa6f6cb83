#include "interpose/intrusive/exact/module/instrument.h"

#include "interpose/intrusive/exact/module/cubin.h"
#include "interpose/intrusive/exact/module/images.h"
#include "interpose/intrusive/exact/module/node_names.h"
#include "src/support/common.h"

#include <pthread.h>
#include <sanitizer.h>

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

/* The API wants its patching calls serialized. Launches do not wait for that lock. */
static pthread_mutex_t patching_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map contexts_with_patches;

static pthread_mutex_t modules_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map patched_modules; /* to struct cubin */

static _Thread_local struct target aim;
static _Thread_local word64 word_flags, first_grid_id; /* of the launch aimed at */
static _Thread_local bool paused;

void instrument_aim(struct target target)
{
    aim = target;
    word_flags = first_grid_id = 0;
}

void instrument_pause(void)
{
    paused = true;
}

void instrument_resume(void)
{
    paused = false;
}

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

/* Takes NULL to forget the module. */
static void remember_module(CUmodule module, struct cubin *cubin)
{
    pthread_mutex_lock(&modules_lock);
    cubin_free(map_remove(&patched_modules, (handle)module));
    if (cubin && !map_put(&patched_modules, (handle)module, cubin))
        cubin_free(cubin);
    pthread_mutex_unlock(&modules_lock);
}

/* NULL on failure. A module that cannot be covered is left alone: it may be as huge as NCCL's. */
static struct cubin *patch_module(const Sanitizer_ResourceModuleData *data)
{
    if (!load_patches(data->context) ||
        !choose_patches(data->module, needed_patches, COUNT_OF(needed_patches)))
        return NULL;
    bool sees_bulk = choose_patches(data->module, bulk_patches, COUNT_OF(bulk_patches));
    struct cubin *cubin = cubin_read(data->pCubin, data->cubinSize, sees_bulk);
    if (cubin && !cubin->gap && sanitizerPatchModule(data->module) != SANITIZER_SUCCESS)
        cubin->gap = GAP_UNPATCHED;
    return cubin;
}

static void on_module_loaded(const Sanitizer_ResourceModuleData *data)
{
    if (paused)
        return;
    pthread_mutex_lock(&patching_lock);
    struct cubin *cubin = patch_module(data);
    pthread_mutex_unlock(&patching_lock);
    remember_module(data->module, cubin);
}

static void on_context_ending(const Sanitizer_ResourceContextData *data)
{
    pthread_mutex_lock(&patching_lock);
    map_remove(&contexts_with_patches, (handle)data->context);
    pthread_mutex_unlock(&patching_lock);
}

static bool announce_atomic_code(const Sanitizer_LaunchData *launch, struct kernel_code *code)
{
    uint64_t start, size;
    if (sanitizerGetFunctionPcAndSize(launch->module, launch->functionName, &start, &size) !=
        SANITIZER_SUCCESS)
        return false;
    for (size_t i = 0; i < code->atomic_count; i++) {
        unsigned bit = code_bit(start + code->atomic_offsets[i]);
        __atomic_fetch_or(&aim.mailbox->atomic_code[bit / 32], 1U << bit % 32, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&code->announced, true, __ATOMIC_RELEASE);
    return true;
}

/* No module is unloaded during its own launch, so its notes may be read without the lock. */
static enum gap prepare_kernel(const Sanitizer_LaunchData *launch)
{
    pthread_mutex_lock(&modules_lock);
    const struct cubin *cubin = map_get(&patched_modules, (handle)launch->module);
    pthread_mutex_unlock(&modules_lock);
    if (!cubin || !launch->functionName)
        return GAP_UNPATCHED;
    struct kernel_code *code = cubin_kernel(cubin, launch->functionName);
    if (cubin->gap || !code)
        return cubin->gap;
    if (code->gap)
        return code->gap;
    word_flags |= WORD_HAS_ATOMIC_CODE;
    bool announced = __atomic_load_n(&code->announced, __ATOMIC_ACQUIRE);
    return announced || announce_atomic_code(launch, code) ? GAP_NONE : GAP_UNPATCHED;
}

/* 0 turns the kernel's patches off. */
static word64 context_word(const Sanitizer_LaunchData *launch, handle node)
{
    struct recording *recording = aim.recording;
    if (!recording || recording->gap)
        return 0;
    bool elsewhere = node && launch->context != launch->apiContext;
    recording->gap = elsewhere ? GAP_OTHER_CONTEXT : prepare_kernel(launch);
    if (recording->gap)
        return 0;
    if (node && !(word_flags & WORD_IS_GRAPH)) {
        word_flags |= WORD_IS_GRAPH;
        first_grid_id = launch->gridId;
    }
    recording_add_node(recording, node ? node_number(launch->gridId, first_grid_id) : 0, node);
    if (recording->gap)
        return 0;
    return make_context_word(word_flags, aim.arena,
                             make_owner(recording->ticket, first_grid_id % NODES));
}

static void on_launch(const Sanitizer_LaunchData *launch, handle node)
{
    word64 word = context_word(launch, node);
    SanitizerResult result = sanitizerSetLaunchCallbackData(launch->hLaunch, launch->function,
                                                            launch->hStream, (void *)word);
    if (word && result != SANITIZER_SUCCESS)
        aim.recording->gap = GAP_UNPATCHED;
}

static void on_node_launch(const Sanitizer_GraphNodeLaunchData *data)
{
    const Sanitizer_LaunchData *launch = &data->launchData;
    if (data->nodeType == CU_GRAPH_NODE_TYPE_KERNEL)
        on_launch(launch, node_name((handle)data->graphExec, launch->gridId, (handle)data->node));
}

static void on_event(void *unused, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                     const void *data)
{
    (void)unused;
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH)
        on_launch(data, 0);
    else if (domain == SANITIZER_CB_DOMAIN_GRAPHS && id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN)
        on_node_launch(data);
    else if (domain == SANITIZER_CB_DOMAIN_GRAPHS)
        node_names_forget((handle)((const Sanitizer_GraphExecData *)data)->graphExec);
    else if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED)
        on_module_loaded(data);
    else if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        remember_module(((const Sanitizer_ResourceModuleData *)data)->module, NULL);
    else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        on_context_ending(data);
}

const char *instrument_start(void)
{
    static const struct {
        Sanitizer_CallbackDomain domain;
        Sanitizer_CallbackId id;
    } events[] = {
        {SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN},
        {SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN},
        {SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_GRAPHEXEC_CREATING},
        {SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_GRAPHEXEC_DESTROYING},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING},
    };
    Sanitizer_SubscriberHandle subscriber;
    SanitizerResult result = sanitizerSubscribe(&subscriber, on_event, NULL);
    if (result == SANITIZER_ERROR_MAX_LIMIT_REACHED)
        return "another tool, such as compute-sanitizer or a profiler, holds the Sanitizer API";
    if (result != SANITIZER_SUCCESS)
        return "the Sanitizer API does not work with this CUDA driver, or another tool holds it";
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (sanitizerEnableCallback(1, subscriber, events[i].domain, events[i].id) !=
            SANITIZER_SUCCESS) {
            sanitizerUnsubscribe(subscriber);
            return "the Sanitizer API refused to report launches and module loads";
        }
    }
    return NULL;
}
