/* The calls that describe an address. */
#include "tests/standin/driver/driver.h"

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    ENTER(CONTEXT);
    const struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation, NOT_FOUND);
    if (start)
        *start = allocation->start;
    if (size)
        *size = allocation->size;
    return CUDA_SUCCESS;
}

/* An unknown address has null values. */
static CUresult describe(void *out, CUpointer_attribute attribute, CUdeviceptr address)
{
    static const struct allocation unknown;
    const struct allocation *found = allocation_at(address);
    const struct allocation *allocation = found ? found : &unknown;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)out = allocation->kind == POOLED ? NULL : allocation->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)out = !found                  ? 0
                           : found->kind >= PINNED ? CU_MEMORYTYPE_HOST
                                                   : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)out = found ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)out = allocation->kind >= MANAGED ? as_pointer(address) : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        *(unsigned *)out = allocation->sync_memops;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)out = allocation->kind == MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)out = allocation->context ? allocation->context->device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)out = allocation->start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)out = allocation->size;
        break;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *out, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER(DRIVER);
    REQUIRE(out && allocation_at(address), INVALID_VALUE);
    return describe(out, attribute, address);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **outs,
                                CUdeviceptr address)
{
    ENTER(DRIVER);
    for (unsigned i = 0; i < count; i++)
        TRY(describe(outs[i], attributes[i], address));
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER(DRIVER);
    struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, INVALID_VALUE);
    allocation->sync_memops = *(const bool *)value;
    return CUDA_SUCCESS;
}
