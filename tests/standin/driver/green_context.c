/* Green contexts. Their streams' work runs as that of the primary context. */
#include "tests/standin/driver/driver.h"

struct CUgreenCtx_st {
    CUcontext primary;
};

CUresult cuDeviceGetDevResource(CUdevice device IGNORED, CUdevResource *resource,
                                CUdevResourceType type)
{
    ENTER(DRIVER);
    *resource = (CUdevResource){.type = type};
    return CUDA_SUCCESS;
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *description, CUdevResource *resources,
                                   unsigned count IGNORED)
{
    ENTER(DRIVER);
    *description = (CUdevResourceDesc)resources;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc description IGNORED, CUdevice device,
                          unsigned flags IGNORED)
{
    CUcontext primary = NULL;
    TRY(cuDevicePrimaryCtxRetain(&primary, device));
    ENTER(DRIVER);
    *green = duplicate(&(struct CUgreenCtx_st){primary}, sizeof **green);
    return CUDA_SUCCESS;
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green)
{
    ENTER(DRIVER);
    *context = (CUcontext)green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx green, unsigned flags,
                                int priority IGNORED)
{
    ENTER(DRIVER);
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *stream = stream_new(green->primary, flags);
    return CUDA_SUCCESS;
}
