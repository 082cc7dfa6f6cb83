/* Driver calls that came after CUDA 13.0, and some that no driver has yet. Only the stand-in has
 * them all. Each scenario is correct, unless FAULT is set. */
#include "tests/hosts/host.h"
#include "tests/standin/newer.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

enum { BYTES = BUFFER_BYTES };

static bool fault;
static CUstream a, b;
static CUdeviceptr x, y;
static char *host;
static sem_t done;

/* A function that the headers may lack, or declare with types that older ones lack. */
#define LOOKED_UP(name, ...) ((CUresult(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))

static CUstream other_if_fault(void)
{
    return fault ? b : a;
}

static void clear(CUdeviceptr memory, CUstream stream)
{
    MUST(cuMemsetD8Async(memory, 0, BYTES, stream));
}

static void upload(void)
{
    MUST(cuMemcpyHtoDAsync(x, host, BYTES, a));
}

static void post(void *unused)
{
    (void)unused;
    sem_post(&done);
}

static void host_function_signals(char **arguments)
{
    (void)arguments;
    upload();
    MUST(cuLaunchHostFunc_v2(other_if_fault(), post, NULL, 0));
    MUST(sem_wait(&done));
    clear(x, b);
}

static void copy_with(CUmemcpySrcAccessOrder order, CUdeviceptr to, CUdeviceptr from, CUstream on)
{
    CUmemcpyAttributes attributes = {.srcAccessOrder = order};
    MUST(cuMemcpyWithAttributesAsync(to, from, BYTES, &attributes, on));
}

/* The download changes the upload's source, which is no fault of the CPU's. */
static void copy_with_attributes(char **arguments)
{
    (void)arguments;
    upload();
    MUST(cuMemsetD8Async(y, 9, BYTES, a));
    copy_with(CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, (uintptr_t)host, y, a);
    copy_with(CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, x, y, other_if_fault());
}

static void source_read_during_the_call(char **arguments)
{
    (void)arguments;
    copy_with(fault ? CU_MEMCPY_SRC_ACCESS_ORDER_STREAM
                    : CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL,
              x, (uintptr_t)host, a);
    host[0]++;
}

static void copy_3d_with_attributes(char **arguments)
{
    (void)arguments;
    CUDA_MEMCPY3D_BATCH_OP copy = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = x}}},
                                   .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = y}}},
                                   .extent = {BYTES / 4, 2, 2},
                                   .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    MUST(cuMemsetD8Async(x + BYTES - 1, 0, 1, a));
    MUST(cuMemcpy3DWithAttributesAsync(&copy, 0, other_if_fault()));
}

static void fabric_copies(char **arguments)
{
    (void)arguments;
    const struct fabric_pointers copies[] = {
        {{FABRIC_POINTER, .address = x}, {FABRIC_POINTER, .address = y}, .size = 1},
        {{FABRIC_POINTER, .address = x}, {FABRIC_POINTER, .address = y + 1}, .size = 8},
    };
    MUST(cuMemsetD8Async(y + 8, 0, 1, a));
    MUST(LOOKED_UP("cuFabricCpyBatchAsync", size_t, const void *, long,
                   CUstream)(2, copies, 0, other_if_fault()));
}

/* The argument names the memory that another stream uses too, or that is freed. */
static void decompress(char **arguments)
{
    CUdeviceptr size = 0;
    MUST(cuMemAlloc(&size, BYTES));
    CUmemDecompressParams member = {BYTES, BYTES, (void *)size, (void *)x, (void *)y, .algo = 1};
    if (strcmp(arguments[0], "freed") == 0 && fault)
        MUST(cuMemFreeAsync(y, a));
    else
        clear(*arguments[0] == 'i' ? x : *arguments[0] == 'o' ? y : size, a);
    MUST(cuMemBatchDecompressAsync(&member, 1, 0, NULL, other_if_fault()));
}

/* The host polls a counter that the stream adds to. */
static void reduction_signals(char **arguments)
{
    (void)arguments;
    struct reduction_member add = {ATOMIC_REDUCTION, 0,         REDUCTION_ADD, REDUCTION_OF_32_BITS,
                                   (uintptr_t)host,  .value = 1};
    clear(x, a);
    MUST(cuStreamBatchMemOp(fault ? b : a, 1, (void *)&add, 0));
    while (!*(volatile char *)host)
        continue;
    clear(x, b);
}

/* The stream itself changes a word of the upload's source, behind the upload. */
static void batch_writes_a_source(char **arguments)
{
    (void)arguments;
    CUstreamBatchMemOpParams members[] = {
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, (uintptr_t)host, .value = 1}}, {0}};
    *(struct reduction_member *)&members[1] = (struct reduction_member){
        ATOMIC_REDUCTION, 0, REDUCTION_ADD, REDUCTION_OF_32_BITS, (uintptr_t)host + 8, .value = 1};
    MUST(cuMemcpyHtoDAsync(x, host, 8, a));
    MUST(cuMemcpyHtoDAsync(y, host + 8, 8, a));
    if (fault)
        host[9]++;
    MUST(cuStreamBatchMemOp(a, 2, members, 0));
}

/* Captured work does not run, so it races with nothing until the graph is launched. */
static void recapture(char **arguments)
{
    (void)arguments;
    CUgraph graph = NULL;
    CUgraphExec exec = NULL;
    MUST(cuGraphCreate(&graph, 0));
    clear(x, b);
    MUST(LOOKED_UP("cuStreamBeginRecaptureToGraph", CUstream, int, CUgraph, void *,
                   void *)(a, CU_STREAM_CAPTURE_MODE_RELAXED, graph, NULL, NULL));
    clear(x, a);
    MUST(cuStreamEndCapture(a, &graph));
    MUST(cuGraphInstantiate(&exec, graph, 0));
    MUST(cuGraphLaunch(exec, fault ? a : b));
}

/* With the fault, the race comes again after the doubt has ended. */
static void race_across(void (*unknown_call)(const char *), const char *argument)
{
    upload();
    unknown_call(argument);
    host[0]++;
    clear(x, b);
    MUST(cuCtxSynchronize());
    clear(y, a);
    clear(y, other_if_fault());
}

static void wait_in_graphics(const char *unused)
{
    (void)unused;
    MUST(LOOKED_UP("cuStreamBeginCaptureToCig", CUstream, void *)(a, NULL));
    MUST(LOOKED_UP("cuStreamEndCaptureToCig", CUstream)(a));
}

static void graphics_capture(char **arguments)
{
    race_across(wait_in_graphics, arguments[0]);
}

/* `route` is "linked", "dlsym", "proc-address", or the path of a library that is linked to it. */
static void wait_by(const char *route)
{
    void *function = NULL;
    if (strcmp(route, "linked") == 0) {
        MUST(cuCtxFutureWait());
    } else if (strcmp(route, "dlsym") == 0) {
        MUST(LOOKED_UP("cuCtxFutureWait", void)());
    } else if (strcmp(route, "proc-address") == 0) {
        MUST(cuGetProcAddress("cuStreamFutureWork", &function, CUDA_VERSION, 0, NULL));
        MUST(((CUresult(*)(CUstream))function)(a));
    } else {
        MUST(((CUresult(*)(void))dlsym(dlopen(route, RTLD_LAZY), "wait_in_library"))());
    }
}

static void unknown_wait(char **arguments)
{
    race_across(wait_by, arguments[0]);
}

/* The stand-in gives out the handle and the address that were released last. */
static void unknown_makers(char **arguments)
{
    (void)arguments;
    CUstream old = a;
    CUdeviceptr freed = 0, fresh = 0;
    MUST(cuMemAllocAsync(&freed, BYTES, b));
    MUST(cuMemFreeAsync(freed, b));
    MUST(cuStreamDestroy(a));
    MUST(cuStreamCreate_v9(&a));
    MUST(cuMemAllocAsync_v9(&fresh, BYTES, b));
    MUST(a != old || fresh != freed);
    MUST(cuCtxSynchronize());
    clear(fresh, a);
    clear(fresh, other_if_fault());
}

static void unknown_arguments(char **arguments)
{
    (void)arguments;
    MUST(cuFutureArguments(1, 2, 3, 4, 5, 6, 7, 8));
}

/* These have no row either, but order nothing. */
static void harmless_calls(char **arguments)
{
    (void)arguments;
    size_t free_bytes = 0, all_bytes = 0;
    CUcontext context = NULL;
    clear(x, a);
    MUST(cuMemGetInfo(&free_bytes, &all_bytes));
    MUST(LOOKED_UP("cuCtxPopCurrent_v2", CUcontext *)(&context));
    MUST(cuCtxPushCurrent(context));
    clear(x, other_if_fault());
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"host_function_signals", host_function_signals},
        {"copy_with_attributes", copy_with_attributes},
        {"source_read_during_the_call", source_read_during_the_call},
        {"copy_3d_with_attributes", copy_3d_with_attributes},
        {"fabric_copies", fabric_copies},
        {"decompress", decompress},
        {"reduction_signals", reduction_signals},
        {"batch_writes_a_source", batch_writes_a_source},
        {"recapture", recapture},
        {"graphics_capture", graphics_capture},
        {"unknown_wait", unknown_wait},
        {"unknown_makers", unknown_makers},
        {"unknown_arguments", unknown_arguments},
        {"harmless_calls", harmless_calls},
        {NULL, NULL},
    };
    CUcontext context = NULL;
    fault = getenv("FAULT");
    MUST(sem_init(&done, 0, 0) || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuStreamCreate(&a, CU_STREAM_NON_BLOCKING) || cuStreamCreate(&b, CU_STREAM_NON_BLOCKING));
    MUST(cuMemAlloc(&x, BYTES) || cuMemAlloc(&y, BYTES) || cuMemAllocHost((void **)&host, BYTES));
    memset(host, 0, BYTES);
    int status = run_scenario(scenarios, argc, argv);
    MUST(cuCtxSynchronize());
    return status;
}
