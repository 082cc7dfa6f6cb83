/* Allocation. */
#include "tests/standin/runtime/runtime.h"

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    ENTER();
    REQUIRE(pointer, InvalidValue);
    *pointer = NULL;
    return size ? DRIVER(cuMemAlloc_v2, (CUdeviceptr *)pointer, size) : cudaSuccess;
}

cudaError_t cudaFree(void *pointer)
{
    ENTER();
    return pointer ? DRIVER(cuMemFree_v2, as_address(pointer)) : cudaSuccess;
}

cudaError_t cudaFreeHost(void *pointer)
{
    ENTER();
    return pointer ? DRIVER(cuMemFreeHost, pointer) : cudaSuccess;
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *block, struct cudaExtent extent)
{
    block->xsize = extent.width;
    block->ysize = extent.height;
    return cudaMallocPitch(&block->ptr, &block->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
{
    ENTER();
    CUmemLocation place = {(CUmemLocationType)location.type, location.id};
    return DRIVER(cuMemPrefetchAsync_v2, as_address(pointer), size, place, flags, stream);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *out, const void *pointer)
{
    ENTER();
    unsigned type = 0, managed = 0;
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *values[] = {&type, &managed, &out->device, &out->devicePointer, &out->hostPointer};
    TRY(driver->cuPointerGetAttributes(COUNT_OF(names), names, values, as_address(pointer)));
    out->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol)
{
    ENTER();
    return remember(find_variable(driver, symbol, (CUdeviceptr *)pointer, NULL));
}

/* clang-format off */
FORWARD(cudaMemGetInfo, (size_t *available, size_t *total), cuMemGetInfo_v2, available, total)
FORWARD(cudaMallocPitch, (void **pointer, size_t *pitch, size_t width, size_t height),
        cuMemAllocPitch_v2, (CUdeviceptr *)pointer, pitch, width, height, 4)
FORWARD(cudaMallocManaged, (void **pointer, size_t size, unsigned flags),
        cuMemAllocManaged, (CUdeviceptr *)pointer, size, flags)
FORWARD(cudaMallocHost, (void **pointer, size_t size), cuMemHostAlloc, pointer, size, 0)
FORWARD(cudaHostAlloc, (void **pointer, size_t size, unsigned flags),
        cuMemHostAlloc, pointer, size, flags)
FORWARD(cudaHostRegister, (void *pointer, size_t size, unsigned flags),
        cuMemHostRegister_v2, pointer, size, flags)
FORWARD(cudaHostUnregister, (void *pointer), cuMemHostUnregister, pointer)
FORWARD(cudaHostGetDevicePointer, (void **device, void *host, unsigned flags),
        cuMemHostGetDevicePointer_v2, (CUdeviceptr *)device, host, flags)
FORWARD(cudaMallocAsync, (void **pointer, size_t size, cudaStream_t stream),
        cuMemAllocAsync, (CUdeviceptr *)pointer, size, stream)
FORWARD(cudaMallocFromPoolAsync,
        (void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream),
        cuMemAllocFromPoolAsync, (CUdeviceptr *)pointer, size, pool, stream)
FORWARD(cudaFreeAsync, (void *pointer, cudaStream_t stream),
        cuMemFreeAsync, as_address(pointer), stream)
FORWARD(cudaDeviceGetDefaultMemPool, (cudaMemPool_t *pool, int device),
        cuDeviceGetDefaultMemPool, pool, device)
FORWARD(cudaMemPoolCreate, (cudaMemPool_t *pool, const struct cudaMemPoolProps *properties),
        cuMemPoolCreate, pool, (const CUmemPoolProps *)properties)
FORWARD(cudaMemPoolDestroy, (cudaMemPool_t pool), cuMemPoolDestroy, pool)
FORWARD(cudaMemPoolTrimTo, (cudaMemPool_t pool, size_t keep), cuMemPoolTrimTo, pool, keep)
FORWARD(cudaMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value),
        cuMemPoolSetAttribute, pool, (CUmemPool_attribute)attribute, value)
/* clang-format on */
