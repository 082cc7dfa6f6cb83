/* The calls that allocate, free and describe memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/standin/driver/driver.h"

#define GRANULARITY ((size_t)2 << 20)

static char pools[MAX_DEVICES + 1]; /* only their addresses matter; the last is any created pool */

static struct allocation *starting_at(CUdeviceptr start)
{
    struct allocation *allocation = allocation_at(start);
    return allocation && allocation->start == start ? allocation : NULL;
}

static bool is_freeable(const struct allocation *allocation)
{
    return allocation && (allocation->kind <= GRAPH_OWNED || allocation->kind == MANAGED);
}

/* Freeing waits for the context, as it does in practice. */
static CUresult wait_and_free(CUdeviceptr start)
{
    TRY(lane_wait((struct lane){.context = current_context()}));
    allocation_free(starting_at(start));
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *start, size_t size)
{
    ENTER(NO_CAPTURE);
    return allocation_new(start, size, DEVICE);
}

CUresult cuMemAllocManaged(CUdeviceptr *start, size_t size, unsigned flags IGNORED)
{
    ENTER(NO_CAPTURE);
    return allocation_new(start, size, MANAGED);
}

CUresult cuMemFree_v2(CUdeviceptr start)
{
    ENTER(NO_CAPTURE);
    if (!start)
        return CUDA_SUCCESS;
    struct allocation *allocation = starting_at(start);
    REQUIRE(is_freeable(allocation), INVALID_VALUE);
    if (allocation->kind != POOLED)
        return wait_and_free(start);
    allocation_free(allocation);
    return CUDA_SUCCESS;
}

static CUresult allocate_pinned(void **pointer, size_t size)
{
    REQUIRE(pointer, INVALID_VALUE);
    CUdeviceptr start = 0;
    if (size)
        TRY(allocation_new(&start, size, PINNED));
    *pointer = as_pointer(start);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size)
{
    ENTER(NO_CAPTURE);
    return allocate_pinned(pointer, size);
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags IGNORED)
{
    ENTER(NO_CAPTURE);
    return allocate_pinned(pointer, size);
}

CUresult cuMemFreeHost(void *pointer)
{
    ENTER(NO_CAPTURE);
    struct allocation *allocation = starting_at(as_address(pointer));
    REQUIRE(!pointer || (allocation && allocation->kind == PINNED), INVALID_VALUE);
    return wait_and_free(as_address(pointer));
}

CUresult cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags IGNORED)
{
    ENTER(NO_CAPTURE);
    REQUIRE(pointer && size, INVALID_VALUE);
    return allocation_add(as_address(pointer), size, REGISTERED);
}

CUresult cuMemHostUnregister(void *pointer)
{
    ENTER(NO_CAPTURE);
    struct allocation *allocation = starting_at(as_address(pointer));
    REQUIRE(allocation && allocation->kind == REGISTERED, HOST_MEMORY_NOT_REGISTERED);
    return wait_and_free(as_address(pointer));
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags IGNORED)
{
    ENTER(CONTEXT);
    struct allocation *allocation = allocation_at(as_address(pointer));
    REQUIRE(allocation && allocation->kind >= PINNED, INVALID_VALUE);
    *address = as_address(pointer);
    return CUDA_SUCCESS;
}

static CUresult allocate_in_stream(CUdeviceptr *start, size_t size, CUstream stream)
{
    REQUIRE(start, INVALID_VALUE);
    TRY(capture_allows_work(stream));
    *start = 0;
    if (!size)
        return CUDA_SUCCESS;
    TRY(allocation_new(start, size, stream->capture ? GRAPH_OWNED : POOLED));
    return submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                                               .alloc = {.bytesize = size, .dptr = *start}});
}

CUresult cuMemAllocAsync(CUdeviceptr *start, size_t size, CUstream handle)
{
    ENTER_STREAM(handle);
    return allocate_in_stream(start, size, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *start, size_t size, CUmemoryPool pool,
                                 CUstream handle)
{
    ENTER_STREAM(handle);
    REQUIRE(pool, INVALID_VALUE);
    return allocate_in_stream(start, size, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr start, CUstream handle)
{
    ENTER_STREAM(handle);
    if (!start)
        return CUDA_SUCCESS;
    struct allocation *allocation = starting_at(start);
    REQUIRE(is_freeable(allocation), INVALID_VALUE);
    REQUIRE(!stream->capture || allocation->kind == GRAPH_OWNED, INVALID_VALUE);
    return submit(stream,
                  &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {start}});
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER(DRIVER);
    REQUIRE(device >= 0 && device < knobs()->devices, INVALID_DEVICE);
    *pool = (CUmemoryPool)&pools[device];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties IGNORED)
{
    ENTER(DRIVER);
    *pool = (CUmemoryPool)&pools[MAX_DEVICES];
    return CUDA_SUCCESS;
}

/* All pools are one, which keeps everything, so these three have nothing to change. */
#define DEFINE_POOL_CALL(symbol, ...)                                                              \
    CUresult symbol(CUmemoryPool pool, ##__VA_ARGS__)                                              \
    {                                                                                              \
        ENTER(DRIVER);                                                                             \
        return pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;                                     \
    }

DEFINE_POOL_CALL(cuMemPoolDestroy)
DEFINE_POOL_CALL(cuMemPoolSetAttribute, CUmemPool_attribute attribute IGNORED, void *value IGNORED)
DEFINE_POOL_CALL(cuMemPoolTrimTo, size_t keep IGNORED)

CUresult cuMemPrefetchAsync_v2(CUdeviceptr start IGNORED, size_t size IGNORED,
                               CUmemLocation location IGNORED, unsigned flags IGNORED,
                               CUstream handle)
{
    ENTER_STREAM(handle);
    return submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuMemGetAllocationGranularity(size_t *granularity,
                                       const CUmemAllocationProp *properties IGNORED,
                                       CUmemAllocationGranularity_flags option IGNORED)
{
    ENTER(DRIVER);
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t alignment IGNORED,
                             CUdeviceptr hint IGNORED, unsigned long long flags IGNORED)
{
    ENTER(DRIVER);
    REQUIRE(size && size % GRANULARITY == 0, INVALID_VALUE);
    *start = device_reserve(size, GRANULARITY);
    return *start ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t size IGNORED)
{
    ENTER(DRIVER);
    REQUIRE(is_device_address(start) && !allocation_at(start), INVALID_VALUE);
    return CUDA_SUCCESS;
}

static struct map physical; /* each cuMemCreate's properties, by its handle */

/* Physical memory is a file, so that two mappings of it share their bytes. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags IGNORED)
{
    ENTER(DRIVER);
    REQUIRE(size && size % GRANULARITY == 0, INVALID_VALUE);
    int file = memfd_create("stand-in", MFD_CLOEXEC);
    REQUIRE(file >= 0 && ftruncate(file, (off_t)size) == 0, OUT_OF_MEMORY);
    *handle = (CUmemGenericAllocationHandle)file;
    must_put(&physical, *handle, duplicate(properties, sizeof *properties));
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    ENTER(DRIVER);
    const CUmemAllocationProp *kept = map_get(&physical, handle);
    REQUIRE(kept, INVALID_VALUE);
    *properties = *kept;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(DRIVER);
    free(map_remove(&physical, handle));
    return close((int)handle) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags IGNORED)
{
    ENTER(DRIVER);
    REQUIRE(is_device_address(start) && !allocation_at(start), INVALID_VALUE);
    REQUIRE(mmap(bytes_at(start), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, (int)handle,
                 (off_t)offset) != MAP_FAILED,
            INVALID_VALUE);
    return allocation_add(start, size, MAPPED);
}

CUresult cuMemUnmap(CUdeviceptr start, size_t size)
{
    ENTER(DRIVER);
    for (CUdeviceptr end = start + size; start < end;) {
        struct allocation *mapping = starting_at(start);
        REQUIRE(mapping && mapping->kind == MAPPED, INVALID_VALUE);
        start += mapping->size;
        allocation_free(mapping);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t size IGNORED,
                        const CUmemAccessDesc *access IGNORED, size_t count IGNORED)
{
    ENTER(DRIVER);
    return allocation_at(start) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
