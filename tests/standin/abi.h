/* What the stand-in's driver and runtime share. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#include "src/support/common.h"

/* For a parameter that CUDA's signature has and the stand-in does not need. */
#define IGNORED __attribute__((unused))

/* cuda.h maps these names to their newest forms, and the stand-in has the old forms too. */
#undef cuGetProcAddress
#undef cuGraphGetEdges

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags);
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count);
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **dependencies, size_t *count);

/* A function of some future driver: it has a per-thread twin, and no checker's table has it. */
CUresult cuStreamFutureWork(CUstream stream);

/* A per-thread twin notes its flavour and hands its argument words to the plain function. No
 * twinned call has a floating-point argument, or more words than these. */
#define TWIN_PARAMETERS                                                                            \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,     \
        uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l, uintptr_t m, uintptr_t n
#define DEFINE_TWIN(twin, plain, note)                                                             \
    int twin##_(TWIN_PARAMETERS) __asm__(#twin);                                                   \
    int twin##_(TWIN_PARAMETERS)                                                                   \
    {                                                                                              \
        int (*volatile target)(TWIN_PARAMETERS) = (void *)plain;                                   \
        (note) = #twin;                                                                            \
        return target(a, b, c, d, e, f, g, h, i, j, k, l, m, n);                                   \
    }

static inline CUdeviceptr as_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline void *as_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

/* A copy of `bytes` contiguous bytes between two places of any kind. */
static inline CUDA_MEMCPY3D flat_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = from,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = to,
                           .WidthInBytes = bytes,
                           .Height = 1,
                           .Depth = 1};
}
