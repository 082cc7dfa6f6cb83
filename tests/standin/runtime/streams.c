/* Streams, events and capture. */
#include <stdlib.h>

#include "tests/standin/runtime/runtime.h"

/* clang-format off */
FORWARD(cudaStreamCreate, (cudaStream_t *stream), cuStreamCreate, stream, 0)
FORWARD(cudaStreamCreateWithFlags, (cudaStream_t *stream, unsigned flags),
        cuStreamCreate, stream, flags)
FORWARD(cudaStreamCreateWithPriority, (cudaStream_t *stream, unsigned flags, int priority),
        cuStreamCreateWithPriority, stream, flags, priority)
FORWARD(cudaStreamDestroy, (cudaStream_t stream), cuStreamDestroy_v2, stream)
FORWARD(cudaStreamGetFlags, (cudaStream_t stream, unsigned *flags), cuStreamGetFlags, stream, flags)
FORWARD(cudaStreamGetPriority, (cudaStream_t stream, int *priority),
        cuStreamGetPriority, stream, priority)
FORWARD(cudaStreamGetId, (cudaStream_t stream, unsigned long long *id), cuStreamGetId, stream, id)
FORWARD(cudaStreamQuery, (cudaStream_t stream), cuStreamQuery, stream)
FORWARD(cudaStreamSynchronize, (cudaStream_t stream), cuStreamSynchronize, stream)
FORWARD(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
        cuStreamWaitEvent, stream, event, flags)
FORWARD(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *data),
        cuLaunchHostFunc, stream, function, data)

FORWARD(cudaEventCreate, (cudaEvent_t *event), cuEventCreate, event, 0)
FORWARD(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags), cuEventCreate, event, flags)
FORWARD(cudaEventDestroy, (cudaEvent_t event), cuEventDestroy_v2, event)
FORWARD(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), cuEventRecord, event, stream)
FORWARD(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned flags),
        cuEventRecordWithFlags, event, stream, flags)
FORWARD(cudaEventQuery, (cudaEvent_t event), cuEventQuery, event)
FORWARD(cudaEventSynchronize, (cudaEvent_t event), cuEventSynchronize, event)
FORWARD(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
        cuEventElapsedTime_v2, milliseconds, start, end)

FORWARD(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
        cuStreamBeginCapture_v2, stream, (CUstreamCaptureMode)mode)
FORWARD(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph),
        cuStreamEndCapture, stream, graph)
FORWARD(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
        cuStreamIsCapturing, stream, (CUstreamCaptureStatus *)status)
FORWARD(cudaStreamGetCaptureInfo,
        (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
         cudaGraph_t *graph, const cudaGraphNode_t **dependencies, const cudaGraphEdgeData **edges,
         size_t *count),
        cuStreamGetCaptureInfo_v3, stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id, graph,
        dependencies, (const CUgraphEdgeData **)edges, count)
FORWARD(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode *mode),
        cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *)mode)
/* clang-format on */

struct callback {
    cudaStreamCallback_t function;
    void *data;
};

static void run_callback(CUstream stream, CUresult status, void *data)
{
    struct callback callback = *(struct callback *)data;
    free(data);
    callback.function(stream, (cudaError_t)status, callback.data);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *data,
                                  unsigned flags)
{
    ENTER();
    REQUIRE(function, InvalidValue);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return remember(cudaErrorMemoryAllocation);
    *callback = (struct callback){function, data};
    CUresult result = driver->cuStreamAddCallback(stream, run_callback, callback, flags);
    if (result != CUDA_SUCCESS)
        free(callback);
    return remember(result);
}
