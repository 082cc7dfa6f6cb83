#include "interpose/hooks/stream_check.h"

#include "interpose/driver/host_memory.h"
#include "interpose/driver/kernels.h"
#include "interpose/entry/entry.h"
#include "interpose/linker/proc_address.h"

#include <cuda.h>
#include <errno.h>
#include <stddef.h>

/* The runtime's structures agree with the driver's on where the stream is, but for this one. */
struct runtime_launch {
    void *function;
    unsigned grid[3], block[3];
    void **arguments;
    size_t shared_bytes;
    handle stream;
};

/* A default stream among the launches if there is one, since that is what a policy objects to. */
static bool stream_in_list(const struct call *call, handle *stream)
{
    bool driver = call->row->library == LIBRARY_DRIVER;
    size_t stride = driver ? sizeof(CUDA_LAUNCH_PARAMS) : sizeof(struct runtime_launch);
    word first = ARG(call, launch_list) + (driver ? offsetof(CUDA_LAUNCH_PARAMS, hStream)
                                                  : offsetof(struct runtime_launch, stream));
    for (unsigned i = 0; i < ARG32(call, count); i++) {
        if (!host_peek(stream, first + i * stride, sizeof *stream))
            return false;
        if (*stream <= STREAM_PER_THREAD)
            break;
    }
    return ARG32(call, count) > 0;
}

static bool upload_stream(const struct call *call, handle *stream)
{
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters;
    if (!host_peek(&parameters, ARG(call, upload), sizeof parameters))
        return false;
    *stream = (handle)parameters.hUploadStream;
    return parameters.flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
}

bool call_indirect_stream(const struct call *call, handle *stream)
{
    if (HAS(call, config))
        return host_peek(stream, ARG(call, config) + offsetof(CUlaunchConfig, hStream),
                         sizeof *stream);
    if (HAS(call, stream_pointer))
        return host_peek(stream, ARG(call, stream_pointer), sizeof *stream);
    if (HAS(call, upload))
        return upload_stream(call, stream);
    if (HAS(call, launch_list))
        return stream_in_list(call, stream);
    return call->row->traits & WORKS;
}

void call_judge_stream(const struct call *written, handle stream, handle meant,
                       const struct call *driver_call)
{
    int saved_errno = errno;
    const struct kernel *kernel = driver_call && (driver_call->row->traits & KERNEL)
                                      ? kernel_of(ARG(driver_call, function), false)
                                      : NULL;
    struct stream_use use = {
        .site = {.api = written->row->symbol, .thread = this_thread_id()},
        .kernel = kernel ? kernel->name : NULL,
        .stream = meant,
        .was_zero = stream == 0,
        .implicit = written->row->traits & WORKS && !HAS(written, stream) &&
                    !HAS(written, config) && !HAS(written, stream_pointer) &&
                    !HAS(written, upload) && !HAS(written, launch_list),
        .lacks_twin = call_lacks_twin(written),
        .direct = written->row->library == LIBRARY_DRIVER && !call_is_from_runtime(written),
    };
    void (*object)(void) = policy_judge(&use, written->caller);
    if (!object)
        return;
    /* If it throws, no hook's end runs, so leave the thread as it would be after them. */
    struct runtime_call *runtime = this_thread.runtime;
    this_thread.runtime = NULL;
    checker_leave((struct entry){.saved_errno = saved_errno});
    object();
    checker_enter();
    this_thread.runtime = runtime;
}
