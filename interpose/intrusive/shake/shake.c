/* --shake: holds streams back with a kernel that only waits. */
#include "interpose/driver/driver.h"
#include "interpose/entry/thread.h"
#include "interpose/intrusive/mode.h"
#include "interpose/intrusive/shake/shake_plan.h"
#include "interpose/linker/loader.h"
#include "src/output/note.h"
#include "src/stack/loaded/modules.h"

#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define LOADING_VARIABLE "CUDA_MODULE_LOADING"

/* As PTX, it needs no compiler to build and runs on any device. */
static const char delay_source[] = ".version 6.0\n"
                                   ".target sm_50\n"
                                   ".address_size 64\n"
                                   ".visible .entry streamsan_delay(.param .u64 nanoseconds)\n"
                                   "{\n"
                                   "    .reg .u64 length, start, elapsed;\n"
                                   "    .reg .pred early;\n"
                                   "    ld.param.u64 length, [nanoseconds];\n"
                                   "    mov.u64 start, %globaltimer;\n"
                                   "again:\n"
                                   "    mov.u64 elapsed, %globaltimer;\n"
                                   "    sub.u64 elapsed, elapsed, start;\n"
                                   "    setp.lt.u64 early, elapsed, length;\n"
                                   "    @early bra again;\n"
                                   "    ret;\n"
                                   "}\n";

static const struct backend *queries;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shake_plan plan;
static atomic_bool set_loading_variable;

struct loaded_objects {
    const void *addresses[1024];
    size_t count;
};

static int list_object(struct dl_phdr_info *object, size_t size, void *list)
{
    (void)size;
    struct loaded_objects *objects = list;
    objects->addresses[objects->count++] = object->dlpi_phdr;
    return objects->count == COUNT_OF(objects->addresses);
}

/* NVIDIA's libraries hold thousands of kernels, and Python may import them at any time. */
static bool may_have_many_kernels(void)
{
    static struct loaded_objects objects;
    dl_iterate_phdr(list_object, &objects);
    for (size_t i = 0; i < objects.count; i++) {
        const struct module *module = module_at(objects.addresses[i]);
        if (module && module->role == MODULE_VENDOR)
            return true;
    }
    return loader_symbol_anywhere("Py_IsInitialized", NULL);
}

/* A kernel that is loaded at its first launch waits for all running work, which undoes the delays.
 * The driver reads the variable once, in cuInit. */
static void load_kernels_eagerly(void)
{
    if (!getenv(LOADING_VARIABLE) && !may_have_many_kernels())
        set_loading_variable = setenv(LOADING_VARIABLE, "EAGER", 0) == 0;
}

static bool start(const struct options *options, struct backend *backend)
{
    if (!options->shake)
        return false;
    queries = backend;
    load_kernels_eagerly();
    plan.seed = options->shake_seed;
    if (!options->quiet)
        report_note("delaying streams with seed %" PRIu64 "; repeat this run with --shake=%" PRIu64,
                    plan.seed, plan.seed);
    return true;
}

static void *load_delay_kernel(void)
{
    /* Child processes decide for themselves. */
    if (atomic_exchange(&set_loading_variable, false))
        unsetenv(LOADING_VARIABLE);
    CUmodule module;
    CUfunction kernel;
    bool loaded = DRIVER_ASK(load_module, &module, delay_source) == CUDA_SUCCESS &&
                  DRIVER_ASK(module_function, &kernel, module, "streamsan_delay") == CUDA_SUCCESS;
    return loaded ? kernel : NULL;
}

static bool is_on_host(const struct region *region)
{
    if (!region->width || region->kind == MEMORY_ARRAY)
        return false;
    return queries->describe_memory(region->address).kind != MEMORY_DEVICE;
}

static bool touches_host(const struct operation *op)
{
    for (size_t i = 0; i < op->transfer_count; i++)
        if (is_on_host(&op->transfers[i].destination) || is_on_host(&op->transfers[i].source))
            return true;
    return false;
}

/* Queries do not count: their answers depend on timing, and the plan must not. */
static bool host_waits_for(const struct operation *op)
{
    switch (op->type) {
    case OP_STREAM_SYNC:
    case OP_EVENT_SYNC:
    case OP_CONTEXT_SYNC:
        return true;
    default:
        return op->type == OP_COPY && op->flags & OP_BLOCKING && touches_host(op);
    }
}

static uint64_t kind_of(struct operation *op)
{
    if (op->type == OP_KERNEL && !op->launch.kernel)
        queries->describe_launch(op);
    size_t bytes = op->transfer_count ? op->transfers[0].destination.width : 0;
    return map_key(map_key(op->type, (uintptr_t)op->launch.kernel), map_key(op->graph, bytes));
}

static bool is_wide(const struct operation *op)
{
    enum { WIDE_THREADS = 8192 };
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)op->launch.grid[axis] * op->launch.block[axis];
    return op->type == OP_GRAPH_LAUNCH || threads >= WIDE_THREADS;
}

static void sleep_on_host(void *nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(uintptr_t)nanoseconds}, NULL);
}

static void delay(struct operation *op, struct placement placement)
{
    if (!placement.on_stream || !operation_is_work(op))
        return;
    CUfunction delay_kernel = placement.tools;
    if (!delay_kernel) {
        report_note("--shake cannot load its delay kernel, so nothing is delayed");
        return;
    }
    if (host_waits_for(op))
        return;
    handle owner = op->stream == STREAM_PER_THREAD ? (handle)this_thread_id() : 0;
    struct shake_work work = {
        .stream = map_key(map_key(op->context, owner), op->stream) | 1,
        .kind = kind_of(op),
        .host_can_watch = op->type == OP_HOST_FUNCTION || touches_host(op),
        .is_launch = operation_is_launch(op),
        .is_host_function = op->type == OP_HOST_FUNCTION,
        .is_wide = is_wide(op),
    };
    pthread_mutex_lock(&lock);
    uint64_t nanoseconds = shake_plan_delay(&plan, work) * UINT64_C(1000);
    enum shake_means means = shake_plan_means(&plan, work);
    pthread_mutex_unlock(&lock);
    void *arguments[] = {&nanoseconds};
    if (nanoseconds && means == SHAKE_BY_HOST_FUNCTION)
        DRIVER_ASK(launch_host, (CUstream)op->stream, sleep_on_host, (void *)nanoseconds);
    else if (nanoseconds && means == SHAKE_BY_KERNEL)
        DRIVER_ASK(launch, delay_kernel, 1, 1, 1, 1, 1, 1, 0, (CUstream)op->stream, arguments,
                   NULL);
}

static void follow_host_waits(const struct operation *op, struct placement placement)
{
    (void)placement;
    if (op->result != CUDA_SUCCESS || !host_waits_for(op))
        return;
    pthread_mutex_lock(&lock);
    shake_plan_host_waited(&plan);
    if (op->type == OP_CONTEXT_SYNC)
        shake_plan_device_idle(&plan);
    pthread_mutex_unlock(&lock);
}

const struct mode shake_mode = {
    .start = start,
    .open_context = load_delay_kernel,
    .before = delay,
    .after = follow_host_waits,
};
