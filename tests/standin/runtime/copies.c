/* Copies and memsets. Each reaches the driver function that the real runtime picks. */
#include "tests/standin/runtime/runtime.h"

/* In these helpers a null `stream` pointer means the blocking call. */
#define EITHER(blocking, async, ...)                                                               \
    (stream ? DRIVER(async, __VA_ARGS__, *stream) : DRIVER(blocking, __VA_ARGS__))

static CUmemorytype source_type(enum cudaMemcpyKind kind)
{
    return kind == cudaMemcpyDefault        ? CU_MEMORYTYPE_UNIFIED
           : kind <= cudaMemcpyHostToDevice ? CU_MEMORYTYPE_HOST
                                            : CU_MEMORYTYPE_DEVICE;
}

static CUmemorytype target_type(enum cudaMemcpyKind kind)
{
    return kind == cudaMemcpyDefault                                        ? CU_MEMORYTYPE_UNIFIED
           : kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost ? CU_MEMORYTYPE_HOST
                                                                            : CU_MEMORYTYPE_DEVICE;
}

#define PLACE(end, type, pointer)                                                                  \
    .end##MemoryType = (type), .end##Host = (type) == CU_MEMORYTYPE_HOST ? (pointer) : NULL,       \
    .end##Device = (type) == CU_MEMORYTYPE_HOST ? 0 : as_address(pointer)

static cudaError_t copy_2d(const struct driver *driver, void *to, size_t to_pitch, const void *from,
                           size_t from_pitch, size_t width, size_t height, enum cudaMemcpyKind kind,
                           const cudaStream_t *stream)
{
    CUDA_MEMCPY2D copy = {PLACE(src, source_type(kind), from),
                          PLACE(dst, target_type(kind), to),
                          .srcPitch = from_pitch,
                          .dstPitch = to_pitch,
                          .WidthInBytes = width,
                          .Height = height};
    return EITHER(cuMemcpy2DUnaligned_v2, cuMemcpy2DAsync_v2, &copy);
}

static cudaError_t copy_1d(const struct driver *driver, void *to, const void *from, size_t size,
                           enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    if (!size)
        return cudaSuccess;
    switch (kind) {
    case cudaMemcpyHostToHost:
        return copy_2d(driver, to, size, from, size, size, 1, kind, stream);
    case cudaMemcpyHostToDevice:
        return EITHER(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, as_address(to), from, size);
    case cudaMemcpyDeviceToHost:
        return EITHER(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, to, as_address(from), size);
    case cudaMemcpyDeviceToDevice:
        return EITHER(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, as_address(to), as_address(from),
                      size);
    case cudaMemcpyDefault:
        return EITHER(cuMemcpy, cuMemcpyAsync, as_address(to), as_address(from), size);
    }
    return remember(cudaErrorInvalidMemcpyDirection);
}

#define POSITION(end)                                                                              \
    .end##XInBytes = copy->end##Pos.x, .end##Y = copy->end##Pos.y, .end##Z = copy->end##Pos.z,     \
    .end##Pitch = copy->end##Ptr.pitch, .end##Height = copy->end##Ptr.ysize

CUDA_MEMCPY3D convert_copy(const struct cudaMemcpy3DParms *copy)
{
    return (CUDA_MEMCPY3D){PLACE(src, source_type(copy->kind), copy->srcPtr.ptr),
                           PLACE(dst, target_type(copy->kind), copy->dstPtr.ptr),
                           POSITION(src),
                           POSITION(dst),
                           .WidthInBytes = copy->extent.width,
                           .Height = copy->extent.height,
                           .Depth = copy->extent.depth};
}

static cudaError_t copy_3d(const struct driver *driver, const struct cudaMemcpy3DParms *parameters,
                           const cudaStream_t *stream)
{
    REQUIRE(parameters, InvalidValue);
    CUDA_MEMCPY3D copy = convert_copy(parameters);
    return EITHER(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, &copy);
}

static cudaError_t copy_peer(const struct driver *driver, void *to, int to_device, const void *from,
                             int from_device, size_t size, const cudaStream_t *stream)
{
    CUcontext to_context = NULL, from_context = NULL;
    TRY(primary_context(driver, to_device, &to_context));
    TRY(primary_context(driver, from_device, &from_context));
    return EITHER(cuMemcpyPeer, cuMemcpyPeerAsync, as_address(to), to_context, as_address(from),
                  from_context, size);
}

/* The symbol is the side that is null. */
static cudaError_t copy_symbol(const struct driver *driver, const void *symbol, void *to,
                               const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    CUdeviceptr start = 0;
    size_t room = 0;
    TRY(find_variable(driver, symbol, &start, &room));
    REQUIRE((to || from) && offset + size <= room, InvalidValue);
    void *place = as_pointer(start + offset);
    return copy_1d(driver, to ?: place, from ?: place, size, kind, stream);
}

static cudaError_t set_1d(const struct driver *driver, void *to, int value, size_t size,
                          const cudaStream_t *stream)
{
    if (!size)
        return cudaSuccess;
    return EITHER(cuMemsetD8_v2, cuMemsetD8Async, as_address(to), (unsigned char)value, size);
}

static cudaError_t set_2d(const struct driver *driver, void *to, size_t pitch, int value,
                          size_t width, size_t height, const cudaStream_t *stream)
{
    return EITHER(cuMemsetD2D8_v2, cuMemsetD2D8Async, as_address(to), pitch, (unsigned char)value,
                  width, height);
}

#define UNPACK(...) __VA_ARGS__
#define DEFINE_PAIR(symbol, parameters, helper, ...)                                               \
    cudaError_t symbol parameters                                                                  \
    {                                                                                              \
        ENTER();                                                                                   \
        return helper(driver, __VA_ARGS__, NULL);                                                  \
    }                                                                                              \
    cudaError_t symbol##Async(UNPACK parameters, cudaStream_t stream)                              \
    {                                                                                              \
        ENTER();                                                                                   \
        return helper(driver, __VA_ARGS__, &stream);                                               \
    }

/* clang-format off */
DEFINE_PAIR(cudaMemcpy, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind),
            copy_1d, to, from, size, kind)
DEFINE_PAIR(cudaMemcpy2D,
            (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
             size_t height, enum cudaMemcpyKind kind),
            copy_2d, to, to_pitch, from, from_pitch, width, height, kind)
DEFINE_PAIR(cudaMemcpy3D, (const struct cudaMemcpy3DParms *copy), copy_3d, copy)
DEFINE_PAIR(cudaMemcpyPeer,
            (void *to, int to_device, const void *from, int from_device, size_t size),
            copy_peer, to, to_device, from, from_device, size)
DEFINE_PAIR(cudaMemcpyToSymbol,
            (const void *symbol, const void *from, size_t size, size_t offset,
             enum cudaMemcpyKind kind),
            copy_symbol, symbol, NULL, from, size, offset, kind)
DEFINE_PAIR(cudaMemcpyFromSymbol,
            (void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind),
            copy_symbol, symbol, to, NULL, size, offset, kind)
DEFINE_PAIR(cudaMemset, (void *to, int value, size_t size), set_1d, to, value, size)
DEFINE_PAIR(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height),
            set_2d, to, pitch, value, width, height)

FORWARD(cudaMemcpyBatchAsync,
        (void *const *to, const void *const *from, const size_t *sizes, size_t count,
         struct cudaMemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
         cudaStream_t stream),
        cuMemcpyBatchAsync_v2, (CUdeviceptr *)to, (CUdeviceptr *)from, (size_t *)sizes, count,
        (CUmemcpyAttributes *)attributes, firsts, attribute_count, stream)
FORWARD(cudaMemcpy3DBatchAsync,
        (size_t count, struct cudaMemcpy3DBatchOp *copies, unsigned long long flags,
         cudaStream_t stream),
        cuMemcpy3DBatchAsync_v2, count, (CUDA_MEMCPY3D_BATCH_OP *)copies, flags, stream)
/* clang-format on */
