/* The functions of newer.h, and others of newer drivers, in terms of the older ones. */
#include "tests/standin/newer.h"
#include "tests/standin/driver/driver.h"

CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned mode IGNORED)
{
    return cuLaunchHostFunc(stream, function, data);
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                     CUmemcpyAttributes *attributes, CUstream stream)
{
    return cuMemcpyBatchAsync_v2(&to, &from, &size, 1, attributes, &(size_t){0}, 1, stream);
}

CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags,
                                       CUstream stream)
{
    return cuMemcpy3DBatchAsync_v2(1, copy, flags, stream);
}

/* Headers from 13.5 declare these with types of their own. */
CUresult fabric_copy(size_t count, const struct fabric_pointers *copies, unsigned long long flags,
                     CUstream stream) __asm__("cuFabricCpyBatchAsync");
CUresult begin_cig(CUstream stream, void *parameters) __asm__("cuStreamBeginCaptureToCig");
CUresult end_cig(CUstream stream) __asm__("cuStreamEndCaptureToCig");
CUresult recapture(CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void *callback,
                   void *data) __asm__("cuStreamBeginRecaptureToGraph");

CUresult fabric_copy(size_t count, const struct fabric_pointers *copies,
                     unsigned long long flags IGNORED, CUstream stream)
{
    for (const struct fabric_pointers *copy = copies; copy < copies + count; copy++)
        TRY(cuMemcpyAsync(copy->to.address, copy->from.address, copy->size, stream));
    return CUDA_SUCCESS;
}

/* The work between these two runs at once, as if the graphics API were quick to submit it. */
CUresult begin_cig(CUstream handle, void *parameters IGNORED)
{
    ENTER_STREAM(handle);
    return CUDA_SUCCESS;
}

CUresult end_cig(CUstream stream)
{
    return begin_cig(stream, NULL);
}

/* The capture gives a new graph, and leaves the old one alone. */
CUresult recapture(CUstream stream, CUstreamCaptureMode mode, CUgraph graph IGNORED,
                   void *callback IGNORED, void *data IGNORED)
{
    return cuStreamBeginCapture_v2(stream, mode);
}

/* Every input decompresses to zeros. */
CUresult cuMemBatchDecompressAsync(CUmemDecompressParams *members, size_t count,
                                   unsigned flags IGNORED, size_t *failed IGNORED, CUstream stream)
{
    for (const CUmemDecompressParams *each = members; each < members + count; each++) {
        TRY(cuMemsetD8Async(as_address(each->dst), 0, each->dstNumBytes, stream));
        TRY(cuMemsetD32Async(as_address(each->dstActBytes), (unsigned)each->dstNumBytes, 1,
                             stream));
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxFutureWait(void)
{
    return cuCtxSynchronize();
}

CUresult cuStreamCreate_v9(CUstream *stream)
{
    return cuStreamCreate(stream, CU_STREAM_NON_BLOCKING);
}

CUresult cuMemAllocAsync_v9(CUdeviceptr *memory, size_t size, CUstream stream)
{
    return cuMemAllocAsync(memory, size, stream);
}

CUresult cuFutureArguments(long a, long b, long c, long d, long e, long f, long g, double h)
{
    REQUIRE(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8,
            INVALID_VALUE);
    return CUDA_SUCCESS;
}
