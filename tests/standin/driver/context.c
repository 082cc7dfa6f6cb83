/* Devices and contexts. */
#include <stdio.h>

#include "tests/standin/driver/driver.h"
#include "tests/standin/standin.h"

#define MAX_PUSHED 32
#define ENTER_DEVICE(device)                                                                       \
    ENTER(DRIVER);                                                                                 \
    REQUIRE((device) >= 0 && (device) < knobs()->devices, INVALID_DEVICE)

static CUcontext primaries[MAX_DEVICES];
static _Thread_local CUcontext pushed[MAX_PUSHED];
static _Thread_local size_t depth;

CUcontext current_context(void)
{
    return depth ? pushed[depth - 1] : NULL;
}

CUresult context_usable(CUcontext context)
{
    REQUIRE(context, INVALID_CONTEXT);
    REQUIRE(handle_live(CONTEXTS, context) && context->active, CONTEXT_IS_DESTROYED);
    return context->fault_seen ? context->fault : CUDA_SUCCESS;
}

static void activate(CUcontext context, CUdevice device)
{
    *context = (struct CUctx_st){
        .id = next_id(), .device = device, .active = true, .retains = context->retains};
    context->legacy = stream_new(context, CU_STREAM_DEFAULT);
    context->legacy->lane.legacy = true;
}

static void deactivate(CUcontext context)
{
    if (!context || !context->active)
        return;
    lane_wait((struct lane){.context = context});
    void **streams = handle_list(STREAMS);
    for (void **stream = streams; *stream; stream++)
        if (((CUstream)*stream)->lane.context == context)
            stream_release(*stream);
    free(streams);
    void **events = handle_list(EVENTS);
    for (void **event = events; *event; event++)
        if (((CUevent)*event)->context == context)
            event_release(*event);
    free(events);
    allocations_free_context(context);
    context->active = false;
}

static CUresult push(CUcontext context)
{
    REQUIRE(handle_live(CONTEXTS, context), INVALID_CONTEXT);
    REQUIRE(depth < MAX_PUSHED, OUT_OF_MEMORY);
    pushed[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(DRIVER);
    *count = knobs()->devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    ENTER_DEVICE(device);
    (void)snprintf(name, (size_t)length, "%s", STANDIN_DEVICE_NAME);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 1024,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 7,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 5,
        [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
        [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
    };
    ENTER_DEVICE(device);
    REQUIRE((size_t)attribute < COUNT_OF(values), INVALID_VALUE);
    *value = values[attribute];
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    ENTER_DEVICE(device);
    *can = device != peer;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER_DEVICE(device);
    if (!primaries[device])
        primaries[device] = handle_new(CONTEXTS, sizeof(struct CUctx_st));
    *context = primaries[device];
    if (!(*context)->active)
        activate(*context, device);
    (*context)->retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER_DEVICE(device);
    REQUIRE(primaries[device] && primaries[device]->retains, INVALID_CONTEXT);
    if (--primaries[device]->retains == 0)
        deactivate(primaries[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER_DEVICE(device);
    deactivate(primaries[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER_DEVICE(device);
    *flags = 0;
    *active = primaries[device] && primaries[device]->active;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters IGNORED,
                        unsigned flags IGNORED, CUdevice device)
{
    ENTER_DEVICE(device);
    *context = handle_new(CONTEXTS, sizeof(struct CUctx_st));
    activate(*context, device);
    return push(*context);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
    ENTER(DRIVER);
    REQUIRE(handle_live(CONTEXTS, context) && context != primaries[context->device],
            INVALID_CONTEXT);
    deactivate(context);
    if (current_context() == context)
        depth--;
    handle_release(CONTEXTS, context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    ENTER(DRIVER);
    return push(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    ENTER(DRIVER);
    REQUIRE(depth, INVALID_CONTEXT);
    if (context)
        *context = current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER(DRIVER);
    REQUIRE(!context || handle_live(CONTEXTS, context), INVALID_CONTEXT);
    if (depth)
        depth--;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ENTER(DRIVER);
    REQUIRE(context, INVALID_VALUE);
    *context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(DRIVER);
    REQUIRE(handle_live(CONTEXTS, current_context()), INVALID_CONTEXT);
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ENTER(CONTEXT);
    *flags = current_context()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags)
{
    ENTER(CONTEXT);
    current_context()->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER(DRIVER);
    context = context ? context : current_context();
    TRY(context_usable(context));
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    ENTER(CONTEXT);
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -5;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags IGNORED)
{
    ENTER(CONTEXT);
    return context_usable(peer);
}

static CUresult synchronize(CUcontext context)
{
    TRY(context_usable(context));
    TRY(capture_allows_context_use(context));
    return lane_wait((struct lane){.context = context});
}

CUresult cuCtxSynchronize(void)
{
    ENTER(DRIVER);
    return synchronize(current_context());
}

CUresult cuCtxSynchronize_v2(CUcontext context)
{
    ENTER(DRIVER);
    return synchronize(context ? context : current_context());
}
