/* Driver functions that CUDA 13.0's headers lack. The stand-in exports them, and programs that may
 * run on an older driver look them up. */
#pragma once

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CUDA_FABRIC_COPY_BATCH_OP, with pointers on both sides */
enum { FABRIC_POINTER = 1 };
struct fabric_pointers {
    struct {
        int type;
        CUdeviceptr address;
        CUmemLocation hint;
    } from, to;
    size_t size;
    unsigned flags;
};

/* An atomic reduction among CUstreamBatchMemOpParams. The stand-in adds 32 bits, whatever it says.
 */
enum { ATOMIC_REDUCTION = 8, REDUCTION_ADD = 0, REDUCTION_OF_32_BITS = 14 };
struct __attribute__((may_alias)) reduction_member {
    int operation, flags, function, data_type;
    CUdeviceptr address;
    cuuint64_t value, unused[2];
};

#if CUDA_VERSION < 13020
CUresult cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned mode);
CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                     CUmemcpyAttributes *attributes, CUstream stream);
CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags,
                                       CUstream stream);
#endif

/* No real driver has these, so no checker's table does. They have no per-thread twins. */
CUresult cuCtxFutureWait(void);
CUresult cuStreamCreate_v9(CUstream *stream);
CUresult cuMemAllocAsync_v9(CUdeviceptr *memory, size_t size, CUstream stream);

/* Gives 0 if each argument is its own position, from 1. */
CUresult cuFutureArguments(long a, long b, long c, long d, long e, long f, long g, double h);

#ifdef __cplusplus
}
#endif
