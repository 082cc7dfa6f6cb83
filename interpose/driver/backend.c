#include "interpose/driver/backend.h"

#include "interpose/driver/driver.h"
#include "interpose/driver/host_memory.h"
#include "interpose/entry/thread.h"

enum { CONTEXT_SYNC_MEMOPS = 0x80 }; /* CU_CTX_SYNC_MEMOPS, which CUDA 12.0's headers lack */

/* The plural query succeeds, with zeros, on memory that the driver does not know. */
static struct memory_info describe_memory(uintptr_t address)
{
    unsigned type = 0, managed = 0, synchronous = 0;
    CUdeviceptr base = 0;
    size_t size = 0;
    int device = 0;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &managed, &synchronous, &base, &size, &device};
    if (this_thread.in_host_function ||
        DRIVER_ASK(pointer_attributes, COUNT_OF(asked), asked, answers, address) != CUDA_SUCCESS)
        return (struct memory_info){.kind = MEMORY_UNKNOWN};
    if (!type)
        return (struct memory_info){.kind = MEMORY_PAGEABLE};
    enum memory_kind kind = type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_DEVICE;
    return (struct memory_info){managed ? MEMORY_MANAGED : kind, base, size, synchronous, device};
}

static bool context_is_synchronous(void)
{
    unsigned flags = 0;
    return !this_thread.in_host_function && DRIVER_ASK(context_flags, &flags) == CUDA_SUCCESS &&
           (flags & CONTEXT_SYNC_MEMOPS);
}

static struct capture_state capture_state(handle stream)
{
    if (stream == STREAM_LEGACY || this_thread.in_host_function)
        return (struct capture_state){0};
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    CUgraph graph = NULL;
    const CUgraphNode *last = NULL;
    const void *edge_data = NULL; /* unused, but the query fails if it would lose any */
    size_t count = 0;
    CUresult result =
        driver.capture_info_with_edges
            ? driver.capture_info_with_edges((CUstream)stream, &status, &id, &graph, &last,
                                             &edge_data, &count)
            : DRIVER_ASK(capture_info, (CUstream)stream, &status, &id, &graph, &last, &count);
    if (result != CUDA_SUCCESS || status == CU_STREAM_CAPTURE_STATUS_NONE)
        return (struct capture_state){0};
    if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return (struct capture_state){.status = CAPTURE_INVALIDATED, .id = id};
    return (struct capture_state){CAPTURE_ACTIVE, id, (handle)graph,
                                  count == 1 ? (handle)last[0] : 0};
}

static const void *pinned_bytes(uintptr_t address)
{
    return (const void *)address;
}

struct backend backend = {
    .describe_memory = describe_memory,
    .context_is_synchronous = context_is_synchronous,
    .capture_state = capture_state,
    .read_host = host_read,
    .gather_host = host_gather,
    .pinned_bytes = pinned_bytes,
};
