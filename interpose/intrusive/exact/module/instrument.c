#include "interpose/intrusive/exact/module/instrument.h"

#include "interpose/intrusive/exact/module/node_names.h"
#include "interpose/intrusive/exact/module/patching.h"
#include "src/support/common.h"

static _Thread_local struct target aim;
static _Thread_local word64 word_flags, first_grid_id; /* of the launch aimed at */
static _Thread_local bool paused, patches_unneeded;

void instrument_aim(struct target target)
{
    aim = target;
    word_flags = first_grid_id = 0;
}

bool instrument_met_unneeded_patches(void)
{
    bool met = patches_unneeded;
    patches_unneeded = false;
    return met;
}

void instrument_pause(void)
{
    paused = true;
}

void instrument_resume(void)
{
    paused = false;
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

static void hide(enum gap gap, enum hidden_sort sort, handle node)
{
    if (!aim.recording->partial_gap)
        aim.recording->partial_gap = gap;
    recording_add_hidden(aim.recording, (struct hidden_access){.sort = sort, .node = node});
}

static void list_hidden(const struct kernel_code *code, handle node)
{
    const struct tensor_copies *copies = cubin_tensor_copies(code);
    if (code->gap)
        hide(code->gap, code->hides_writes ? HIDDEN_ANYTHING : HIDDEN_TEXTURE, node);
    if (copies && (copies->untraced_loads || copies->untraced_stores))
        hide(GAP_TENSOR_COPY, copies->untraced_stores ? HIDDEN_ANYTHING : HIDDEN_READS, node);
    for (size_t i = 0; copies && i < copies->count; i++) {
        struct hidden_access map = copies->maps[i];
        map.node = node;
        recording_add_hidden(aim.recording, map);
    }
}

/* Returns why its patches cannot record. */
static enum gap prepare_kernel(const Sanitizer_LaunchData *launch,
                               const struct patched_module *module, handle node)
{
    if (module && module->cubin->gap)
        return module->cubin->gap;
    if (!module || !module->is_on || !launch->functionName)
        return GAP_UNPATCHED;
    struct kernel_code *code = cubin_kernel(module->cubin, launch->functionName);
    if (code)
        list_hidden(code, node);
    if (!code || !code->atomic_count)
        return GAP_NONE;
    word_flags |= WORD_HAS_ATOMIC_CODE;
    if (!__atomic_load_n(&code->announced, __ATOMIC_ACQUIRE) && !announce_atomic_code(launch, code))
        aim.recording->gap = GAP_UNPATCHED;
    return GAP_NONE;
}

/* 0 turns the kernel's patches off. */
static word64 context_word(const Sanitizer_LaunchData *launch, const struct patched_module *module,
                           handle node)
{
    struct recording *recording = aim.recording;
    if (recording && node && launch->context != launch->apiContext)
        recording->gap = GAP_OTHER_CONTEXT;
    if (!recording || recording->gap)
        return 0;
    enum gap unpatched = prepare_kernel(launch, module, node);
    if (unpatched)
        hide(unpatched, HIDDEN_ANYTHING, node);
    if (unpatched || recording->gap)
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
    struct patched_module *module = patching_find(launch->module);
    patches_unneeded |= patching_count_launch(module, aim.recording);
    word64 word = context_word(launch, module, node);
    /* No launch is left with whatever word an earlier one had. But a graph's kernels all get the
     * word that was set last, so one without patches must not clear it. */
    if (!module || (node && aim.recording && !module->is_on))
        return;
    SanitizerResult result = sanitizerSetLaunchCallbackData(launch->hLaunch, launch->function,
                                                            launch->hStream, (void *)word);
    if (word && aim.recording && result != SANITIZER_SUCCESS)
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
    else if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED && !paused)
        patching_module_loaded(data);
    else if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        patching_module_unloading(((const Sanitizer_ResourceModuleData *)data)->module);
    else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        patching_context_ending(((const Sanitizer_ResourceContextData *)data)->context);
}

const char *instrument_start(bool is_api_13_5)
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
    patching_start(subscriber, is_api_13_5);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (sanitizerEnableCallback(1, subscriber, events[i].domain, events[i].id) !=
            SANITIZER_SUCCESS) {
            sanitizerUnsubscribe(subscriber);
            return "the Sanitizer API refused to report launches and module loads";
        }
    }
    return NULL;
}
