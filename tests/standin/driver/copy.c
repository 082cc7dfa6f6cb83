/* Copies and memsets, and which of them make the host wait. */
#include "tests/standin/driver/driver.h"

/* One side of a copy: its first byte, its strides, and the bytes from the first to the last. */
struct side {
    CUdeviceptr start;
    size_t row, slice, span;
};

#define SIDE(copy, end)                                                                            \
    side_of(copy,                                                                                  \
            (copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? as_address((copy)->end##Host)          \
                                                          : (copy)->end##Device,                   \
            (size_t[]){(copy)->end##XInBytes, (copy)->end##Y, (copy)->end##Z}, (copy)->end##Pitch, \
            (copy)->end##Height)

static struct side side_of(const CUDA_MEMCPY3D *copy, CUdeviceptr base, const size_t position[3],
                           size_t row, size_t height)
{
    size_t slice = row * height;
    return (struct side){base + position[0] + position[1] * row + position[2] * slice, row, slice,
                         (copy->Depth - 1) * slice + (copy->Height - 1) * row + copy->WidthInBytes};
}

void copy_run(const CUDA_MEMCPY3D *copy)
{
    struct side to = SIDE(copy, dst), from = SIDE(copy, src);
    for (size_t z = 0; z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height; y++)
            memmove(bytes_at(to.start + z * to.slice + y * to.row),
                    bytes_at(from.start + z * from.slice + y * from.row), copy->WidthInBytes);
}

void memset_run(const CUDA_MEMSET_NODE_PARAMS_v2 *set)
{
    for (size_t y = 0; y < set->height; y++) {
        char *row = bytes_at(set->dst + y * set->pitch);
        if (set->elementSize == 1)
            memset(row, (int)set->value, set->width);
        else
            for (size_t x = 0; x < set->width; x++)
                memcpy(row + x * set->elementSize, &set->value, set->elementSize);
    }
}

/* Neighbouring mappings form one range; any other allocation ends where it ends. */
static bool is_allocated(CUdeviceptr start, size_t size)
{
    const struct allocation *first = allocation_at(start), *last = allocation_at(start + size - 1);
    return first && last && (first == last || (first->kind == MAPPED && last->kind == MAPPED));
}

static CUresult check_side(struct side side, const CUDA_MEMCPY3D *copy)
{
    REQUIRE(side.start && (copy->Height == 1 || side.row >= copy->WidthInBytes), INVALID_VALUE);
    REQUIRE(!is_device_address(side.start) || is_allocated(side.start, side.span), INVALID_VALUE);
    return CUDA_SUCCESS;
}

static bool on_host(struct side side)
{
    const struct allocation *allocation = allocation_at(side.start);
    return !allocation || allocation->kind >= PINNED;
}

static bool is_pageable(struct side side)
{
    return !allocation_at(side.start);
}

CUgraphNodeParams copy_job(const CUDA_MEMCPY3D *copy)
{
    return (CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = *copy};
}

/* A pageable source is read during the call. */
static void queue_staged(CUstream stream, CUDA_MEMCPY3D copy)
{
    struct side from = SIDE(&copy, src);
    void *staged = duplicate(bytes_at(from.start), from.span);
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = staged;
    copy.srcXInBytes = copy.srcY = copy.srcZ = 0;
    queue_push(stream->lane, (struct work){.job = copy_job(&copy), .staged = staged});
}

static CUresult submit_copy(CUstream stream, CUDA_MEMCPY3D copy, bool blocking)
{
    REQUIRE(copy.srcMemoryType != CU_MEMORYTYPE_ARRAY && copy.dstMemoryType != CU_MEMORYTYPE_ARRAY,
            NOT_SUPPORTED);
    if (!copy.WidthInBytes || !copy.Height || !copy.Depth)
        return CUDA_SUCCESS;
    struct side to = SIDE(&copy, dst), from = SIDE(&copy, src);
    TRY(check_side(to, &copy));
    TRY(check_side(from, &copy));
    TRY(blocking ? capture_allows_host_use(stream) : capture_allows_work(stream));
    bool waits =
        blocking ? on_host(to) || on_host(from) : is_pageable(to) || (on_host(to) && on_host(from));
    if (!stream->capture && !waits && is_pageable(from) && !queue_idle()) {
        queue_staged(stream, copy);
        return CUDA_SUCCESS;
    }
    CUgraphNodeParams job = copy_job(&copy);
    TRY(submit(stream, &job));
    return waits && !stream->capture ? lane_wait(stream->lane) : CUDA_SUCCESS;
}

static CUDA_MEMCPY3D from_2d(const CUDA_MEMCPY2D *flat)
{
#define FIELDS(end)                                                                                \
    .end##XInBytes = flat->end##XInBytes, .end##Y = flat->end##Y,                                  \
    .end##MemoryType = flat->end##MemoryType, .end##Host = flat->end##Host,                        \
    .end##Device = flat->end##Device, .end##Pitch = flat->end##Pitch
    return (CUDA_MEMCPY3D){FIELDS(src), FIELDS(dst), .WidthInBytes = flat->WidthInBytes,
                           .Height = flat->Height, .Depth = 1};
}

/* Defines a blocking call and its asynchronous form, which takes a stream as well. */
#define DEFINE_BLOCKING(symbol, submitter, valid, work, ...)                                       \
    CUresult symbol(__VA_ARGS__)                                                                   \
    {                                                                                              \
        ENTER_STREAM(NULL);                                                                        \
        REQUIRE(valid, INVALID_VALUE);                                                             \
        return submitter(stream, work, true);                                                      \
    }
#define DEFINE_PAIR(blocking, async, submitter, valid, work, ...)                                  \
    DEFINE_BLOCKING(blocking, submitter, valid, work, __VA_ARGS__)                                 \
    CUresult async(__VA_ARGS__, CUstream handle)                                                   \
    {                                                                                              \
        ENTER_STREAM(handle);                                                                      \
        REQUIRE(valid, INVALID_VALUE);                                                             \
        return submitter(stream, work, false);                                                     \
    }

DEFINE_PAIR(cuMemcpy, cuMemcpyAsync, submit_copy, true, flat_copy(to, from, size), CUdeviceptr to,
            CUdeviceptr from, size_t size)
DEFINE_PAIR(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, submit_copy, !size || allocation_at(to),
            flat_copy(to, as_address(from), size), CUdeviceptr to, const void *from, size_t size)
DEFINE_PAIR(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, submit_copy, !size || allocation_at(from),
            flat_copy(as_address(to), from, size), void *to, CUdeviceptr from, size_t size)
DEFINE_PAIR(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, submit_copy,
            !size || (allocation_at(to) && allocation_at(from)), flat_copy(to, from, size),
            CUdeviceptr to, CUdeviceptr from, size_t size)
DEFINE_PAIR(cuMemcpyPeer, cuMemcpyPeerAsync, submit_copy, to_context &&from_context,
            flat_copy(to, from, size), CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
            CUcontext from_context, size_t size)
DEFINE_PAIR(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, submit_copy, copy, from_2d(copy),
            const CUDA_MEMCPY2D *copy)
DEFINE_BLOCKING(cuMemcpy2DUnaligned_v2, submit_copy, copy, from_2d(copy), const CUDA_MEMCPY2D *copy)
DEFINE_PAIR(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, submit_copy, copy, *copy, const CUDA_MEMCPY3D *copy)

static CUresult allows_batch(CUstream stream)
{
    REQUIRE(!stream->lane.legacy, INVALID_VALUE);
    REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *firsts,
                               size_t attribute_count, CUstream handle)
{
    ENTER_STREAM(handle);
    REQUIRE(to && from && sizes && count && attributes && firsts && attribute_count, INVALID_VALUE);
    for (size_t i = 0; i < attribute_count; i++)
        REQUIRE(attributes[i].srcAccessOrder, INVALID_VALUE);
    TRY(allows_batch(stream));
    for (size_t i = 0; i < count; i++)
        TRY(submit_copy(stream, flat_copy(to[i], from[i], sizes[i]), false));
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies,
                                 unsigned long long flags IGNORED, CUstream handle)
{
    ENTER_STREAM(handle);
    REQUIRE(copies && count, INVALID_VALUE);
    TRY(allows_batch(stream));
    for (const CUDA_MEMCPY3D_BATCH_OP *each = copies; each < copies + count; each++) {
        CUDA_MEMCPY3D copy = flat_copy(each->dst.op.ptr.ptr, each->src.op.ptr.ptr, 0);
        copy.WidthInBytes = each->extent.width;
        copy.Height = each->extent.height;
        copy.Depth = each->extent.depth;
        copy.srcPitch = each->src.op.ptr.rowLength ?: copy.WidthInBytes;
        copy.dstPitch = each->dst.op.ptr.rowLength ?: copy.WidthInBytes;
        copy.srcHeight = each->src.op.ptr.layerHeight ?: copy.Height;
        copy.dstHeight = each->dst.op.ptr.layerHeight ?: copy.Height;
        TRY(submit_copy(stream, copy, false));
    }
    return CUDA_SUCCESS;
}

static CUresult submit_memset(CUstream stream, CUDA_MEMSET_NODE_PARAMS_v2 set, bool blocking)
{
    if (!set.width || !set.height)
        return CUDA_SUCCESS;
    REQUIRE(is_allocated(set.dst, (set.height - 1) * set.pitch + set.width * set.elementSize),
            INVALID_VALUE);
    if (blocking)
        TRY(capture_allows_host_use(stream));
    TRY(submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = set}));
    return blocking && !is_device_address(set.dst) ? lane_wait(stream->lane) : CUDA_SUCCESS;
}

static CUDA_MEMSET_NODE_PARAMS_v2 rows(CUdeviceptr to, size_t pitch, unsigned value,
                                       unsigned element_size, size_t width, size_t height)
{
    return (CUDA_MEMSET_NODE_PARAMS_v2){to, pitch, value, element_size, width, height, NULL};
}

DEFINE_PAIR(cuMemsetD8_v2, cuMemsetD8Async, submit_memset, true, rows(to, 0, value, 1, count, 1),
            CUdeviceptr to, unsigned char value, size_t count)
DEFINE_PAIR(cuMemsetD32_v2, cuMemsetD32Async, submit_memset, to % 4 == 0,
            rows(to, 0, value, 4, count, 1), CUdeviceptr to, unsigned value, size_t count)
DEFINE_PAIR(cuMemsetD2D8_v2, cuMemsetD2D8Async, submit_memset, height <= 1 || pitch >= width,
            rows(to, pitch, value, 1, width, height), CUdeviceptr to, size_t pitch,
            unsigned char value, size_t width, size_t height)
