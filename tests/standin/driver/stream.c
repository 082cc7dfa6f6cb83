/* Streams, and the host functions and memory operations that are queued on them. */
#include "tests/standin/driver/driver.h"

CUstream stream_new(CUcontext context, unsigned flags)
{
    CUstream stream = handle_new(STREAMS, sizeof *stream);
    stream->lane = (struct lane){
        .id = next_id(), .context = context, .blocking = !(flags & CU_STREAM_NON_BLOCKING)};
    return stream;
}

void stream_release(CUstream stream)
{
    capture_abandon(stream);
    free(stream->tail.items);
    handle_release(STREAMS, stream);
}

/* Context ids and thread numbers are never reused, so a stale entry is never found. */
static CUstream per_thread_stream(CUcontext context)
{
    static struct map streams;
    static _Thread_local uint64_t thread;
    if (!thread)
        thread = next_id();
    uint64_t key = map_key(thread, context->id);
    if (!map_get(&streams, key))
        must_put(&streams, key, stream_new(context, CU_STREAM_DEFAULT));
    return map_get(&streams, key);
}

CUresult stream_resolve(struct call *call, CUstream handle, CUstream *stream)
{
    if (!handle)
        handle = call->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    call->stream = handle;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        REQUIRE(handle_live(STREAMS, handle), INVALID_HANDLE);
        *stream = handle;
        return context_usable(handle->lane.context);
    }
    CUcontext context = current_context();
    TRY(context_usable(context));
    *stream = handle == CU_STREAM_LEGACY ? context->legacy : per_thread_stream(context);
    return CUDA_SUCCESS;
}

static CUresult create(CUstream *stream, unsigned flags, int priority)
{
    REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *stream = stream_new(current_context(), flags);
    (*stream)->priority = priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(CONTEXT);
    return create(stream, flags, 0);
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    ENTER(CONTEXT);
    return create(stream, flags, priority);
}

CUresult cuStreamDestroy_v2(CUstream handle)
{
    ENTER_STREAM(handle);
    REQUIRE(stream == handle, INVALID_HANDLE);
    stream_release(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream handle, unsigned *flags)
{
    ENTER_STREAM(handle);
    if (stream->capture)
        return capture_allows_host_use(stream);
    *flags = stream->lane.blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream handle, unsigned long long *id)
{
    ENTER_STREAM(handle);
    if (stream->capture)
        return capture_allows_host_use(stream);
    *id = stream->lane.id;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream handle, int *priority)
{
    ENTER_STREAM(handle);
    *priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    ENTER_STREAM(handle);
    *context = stream->lane.context;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle)
{
    ENTER_STREAM(handle);
    TRY(capture_allows_host_use(stream));
    TRY(capture_allows_unsafe_call());
    return lane_poll(stream->lane);
}

CUresult cuStreamSynchronize(CUstream handle)
{
    ENTER_STREAM(handle);
    TRY(capture_allows_host_use(stream));
    TRY(capture_allows_unsafe_call());
    return lane_wait(stream->lane);
}

CUresult cuStreamFutureWork(CUstream handle)
{
    ENTER_STREAM(handle);
    return submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data)
{
    ENTER_STREAM(handle);
    return submit(stream,
                  &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}});
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data, unsigned flags)
{
    ENTER_STREAM(handle);
    REQUIRE(callback && !flags, INVALID_VALUE);
    TRY(capture_allows_host_use(stream));
    queue_push(stream->lane,
               (struct work){.job = {.type = CU_GRAPH_NODE_TYPE_HOST, .host.userData = data},
                             .callback = callback,
                             .callback_stream = handle});
    return CUDA_SUCCESS;
}

static CUresult submit_words(CUstream stream, CUstreamBatchMemOpParams *words, unsigned count)
{
    return submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                                               .memOp = {stream->lane.context, count, words, 0}});
}

/* A wait and a write have the same layout. */
static CUresult submit_word(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address,
                            cuuint64_t value, unsigned flags)
{
    REQUIRE(allocation_at(address), INVALID_VALUE);
    CUstreamBatchMemOpParams word = {
        .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};
    return submit_words(stream, &word, 1);
}

#define DEFINE_WORD_CALL(symbol, type, operation)                                                  \
    CUresult symbol(CUstream handle, CUdeviceptr address, type value, unsigned flags)              \
    {                                                                                              \
        ENTER_STREAM(handle);                                                                      \
        return submit_word(stream, CU_STREAM_MEM_OP_##operation, address, value, flags);           \
    }

DEFINE_WORD_CALL(cuStreamWaitValue32_v2, cuuint32_t, WAIT_VALUE_32)
DEFINE_WORD_CALL(cuStreamWaitValue64_v2, cuuint64_t, WAIT_VALUE_64)
DEFINE_WORD_CALL(cuStreamWriteValue32_v2, cuuint32_t, WRITE_VALUE_32)
DEFINE_WORD_CALL(cuStreamWriteValue64_v2, cuuint64_t, WRITE_VALUE_64)

CUresult cuStreamBatchMemOp_v2(CUstream handle, unsigned count, CUstreamBatchMemOpParams *words,
                               unsigned flags IGNORED)
{
    ENTER_STREAM(handle);
    REQUIRE(words && count, INVALID_VALUE);
    return submit_words(stream, words, count);
}
