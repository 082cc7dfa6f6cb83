/* Finding the driver as the real runtime does, devices, and errors. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/standin/runtime/runtime.h"

#define MAX_DEVICES 8

_Thread_local const char *twin_called;

static struct driver flavours[2]; /* legacy, per-thread */
static __typeof__(cuGetProcAddress_v2) *look_up;
static int driver_version;
static unsigned load_result = cudaErrorInsufficientDriver;
static _Atomic(CUcontext) primaries[MAX_DEVICES];
static atomic_bool was_reset[MAX_DEVICES];
static _Thread_local cudaError_t last_error;

static void fetch_all(struct driver *driver, cuuint64_t flags)
{
    static const struct {
        const char *name;
        int version;
        size_t offset;
    } wanted[] = {
#define CALL(name, suffix, version) {#name, version, offsetof(struct driver, name##suffix)},
#define TWINNED(name, suffix, version, twin)                                                       \
    {#name, version, offsetof(struct driver, name##suffix)},
#include "tests/standin/calls.def"
    };
    CUdriverProcAddressQueryResult status;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        look_up(wanted[i].name, (void **)((char *)driver + wanted[i].offset), wanted[i].version,
                flags, &status);
}

static void load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(look_up) first = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!first)
        return;
    void *nothing = NULL;
    CUdriverProcAddressQueryResult status;
    /* Runtimes before 12.2 do not ask for the empty name. */
    const char *version = getenv("STANDIN_RUNTIME");
    if (!version || strtol(version, NULL, 10) >= 12020)
        first("", &nothing, 0, 0, &status);
    first("cuInit", &nothing, 2000, 0, &status);
    first("cuGetProcAddress", &nothing, 11030, 0, &status);
    first("cuGetProcAddress", (void **)&look_up, 12000, 0, &status);
    if (!look_up)
        return;
    fetch_all(&flavours[0], CU_GET_PROC_ADDRESS_DEFAULT);
    fetch_all(&flavours[1], CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    flavours[0].cuDriverGetVersion(&driver_version);
    load_result = flavours[0].cuInit(0);
}

cudaError_t start_driver(const struct driver **driver)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *driver = &flavours[twin_called != NULL];
    twin_called = NULL;
    int saved_errno = errno;
    pthread_once(&once, load);
    errno = saved_errno;
    return (cudaError_t)load_result;
}

unsigned primary_context(const struct driver *driver, int device, CUcontext *context)
{
    REQUIRE(device >= 0 && device < MAX_DEVICES, InvalidDevice);
    *context = primaries[device];
    if (*context && !was_reset[device])
        return cudaSuccess;
    TRY(driver->cuDevicePrimaryCtxRetain(context, device));
    primaries[device] = *context;
    was_reset[device] = false;
    return cudaSuccess;
}

cudaError_t start_context(const struct driver **driver)
{
    TRY(start_driver(driver));
    CUcontext context = NULL;
    TRY((*driver)->cuCtxGetCurrent(&context));
    int device = 0;
    while (context && device < MAX_DEVICES && primaries[device] != context)
        device++;
    if (context && (device == MAX_DEVICES || !was_reset[device]))
        return cudaSuccess;
    TRY(primary_context(*driver, device, &context));
    return remember((*driver)->cuCtxSetCurrent(context));
}

CUcontext current_context(const struct driver *driver)
{
    CUcontext context = NULL;
    driver->cuCtxGetCurrent(&context);
    return context;
}

cudaError_t remember(unsigned result)
{
    if (result != cudaSuccess && result != cudaErrorNotReady)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

static const char *describe_error(cudaError_t error, bool name)
{
    switch (error) {
#define ERROR(driver, runtime, text)                                                               \
    case cuda##runtime:                                                                            \
        return name ? "cuda" #runtime : (text);
#include "tests/standin/errors.def"
        ERROR(, ErrorInsufficientDriver, "no driver")
        ERROR(, ErrorInvalidDeviceFunction, "invalid device function")
        ERROR(, ErrorInvalidSymbol, "invalid device symbol")
        ERROR(, ErrorInvalidMemcpyDirection, "invalid copy direction")
    default:
        return "unrecognized error code";
    }
}

const char *cudaGetErrorName(cudaError_t error)
{
    return describe_error(error, true);
}

const char *cudaGetErrorString(cudaError_t error)
{
    return describe_error(error, false);
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    const struct driver *driver = NULL;
    start_driver(&driver);
    *version = driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status)
{
    ENTER_WITH(start_driver);
    if (!flags && driver == &flavours[1])
        flags = cudaEnablePerThreadDefaultStream;
    return remember(
        look_up(name, function, (int)version, flags, (CUdriverProcAddressQueryResult *)status));
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 0;
    ENTER_WITH(start_driver);
    return DRIVER(cuDeviceGetCount, count);
}

cudaError_t cudaSetDevice(int device)
{
    ENTER_WITH(start_driver);
    CUcontext context = NULL;
    TRY(primary_context(driver, device, &context));
    return DRIVER(cuCtxSetCurrent, context);
}

cudaError_t cudaGetDevice(int *device)
{
    ENTER_WITH(start_driver);
    *device = 0;
    CUresult result = driver->cuCtxGetDevice(device);
    return result == CUDA_ERROR_INVALID_CONTEXT ? cudaSuccess : remember(result);
}

cudaError_t cudaDeviceReset(void)
{
    int device = 0;
    TRY(cudaGetDevice(&device));
    ENTER_WITH(start_driver);
    was_reset[device] = true;
    return DRIVER(cuDevicePrimaryCtxReset_v2, device);
}

cudaError_t cudaDeviceSynchronize(void)
{
    ENTER();
    return remember(driver->cuCtxSynchronize_v2 ? driver->cuCtxSynchronize_v2(NULL)
                                                : driver->cuCtxSynchronize());
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    ENTER_WITH(start_driver);
    return DRIVER(cuDeviceGetAttribute, value, (CUdevice_attribute)attribute, device);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    ENTER_WITH(start_driver);
    *properties = (struct cudaDeviceProp){0};
    TRY(driver->cuDeviceGetName(properties->name, sizeof properties->name, device));
    TRY(driver->cuDeviceTotalMem_v2(&properties->totalGlobalMem, device));
    TRY(cudaDeviceGetAttribute(&properties->major, cudaDevAttrComputeCapabilityMajor, device));
    TRY(cudaDeviceGetAttribute(&properties->minor, cudaDevAttrComputeCapabilityMinor, device));
    TRY(cudaDeviceGetAttribute(&properties->warpSize, cudaDevAttrWarpSize, device));
    TRY(cudaDeviceGetAttribute(&properties->maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock,
                               device));
    return cudaDeviceGetAttribute(&properties->multiProcessorCount, cudaDevAttrMultiProcessorCount,
                                  device);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    ENTER();
    CUcontext context = NULL;
    TRY(primary_context(driver, peer, &context));
    return DRIVER(cuCtxEnablePeerAccess, context, flags);
}

FORWARD(cudaDeviceCanAccessPeer, (int *can, int device, int peer), cuDeviceCanAccessPeer, can,
        device, peer)
FORWARD(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest), cuCtxGetStreamPriorityRange,
        least, greatest)
