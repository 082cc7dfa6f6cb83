/* Stream capture, and the calls that break one. */
#include "tests/standin/driver/driver.h"

struct capture {
    struct capture *next;
    uint64_t id;
    CUgraph graph;
    CUstream origin;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalid;
    struct map streams;
};

static struct capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

static CUresult invalidate(struct capture *capture, CUresult error)
{
    if (capture->invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    capture->invalid = true;
    return error;
}

static struct capture *capture_of(CUevent event)
{
    struct capture *capture = captures;
    while (capture && capture->id != event->capture_id)
        capture = capture->next;
    return capture;
}

static bool has_blocking_stream(const struct capture *capture, CUcontext context)
{
    size_t cursor = 0;
    for (CUstream stream; (stream = map_next(&capture->streams, &cursor));)
        if (stream->lane.blocking && stream->lane.context == context)
            return true;
    return false;
}

static bool bars_this_thread(const struct capture *capture, CUcontext unused IGNORED)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(capture->thread, pthread_self()))
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

static bool is_in_context(const struct capture *capture, CUcontext context)
{
    return capture->origin->lane.context == context;
}

static CUresult invalidate_if(bool (*affected)(const struct capture *, CUcontext),
                              CUcontext context, CUresult error)
{
    CUresult result = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next) {
        if (affected(capture, context)) {
            capture->invalid = true;
            result = error;
        }
    }
    return result;
}

CUresult capture_allows_unsafe_call(void)
{
    return invalidate_if(bars_this_thread, NULL, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult capture_allows_context_use(CUcontext context)
{
    return invalidate_if(is_in_context, context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult capture_allows_work(CUstream stream)
{
    if (stream->lane.legacy)
        return invalidate_if(has_blocking_stream, stream->lane.context,
                             CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE(!stream->capture || !stream->capture->invalid, STREAM_CAPTURE_INVALIDATED);
    return CUDA_SUCCESS;
}

CUresult capture_allows_host_use(CUstream stream)
{
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return capture_allows_work(stream);
}

CUresult capture_allows_event_use(CUevent event)
{
    struct capture *capture = capture_of(event);
    if (capture)
        return invalidate(capture, CUDA_ERROR_CAPTURED_EVENT);
    REQUIRE(!event->capture_id, INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult submit(CUstream stream, const CUgraphNodeParams *job)
{
    TRY(job_check(job));
    TRY(capture_allows_work(stream));
    if (!stream->capture) {
        queue_job(stream->lane, job);
        return CUDA_SUCCESS;
    }
    CUgraphNode node = graph_add(stream->capture->graph, job, stream->tail);
    nodes_set(&stream->tail, &node, 1);
    return CUDA_SUCCESS;
}

static void join(struct capture *capture, CUstream stream)
{
    stream->capture = capture;
    stream->tail.count = 0;
    must_put(&capture->streams, stream->lane.id, stream);
}

CUresult capture_record(CUstream stream, CUevent event)
{
    TRY(capture_allows_work(stream));
    event->capture_id = stream->capture->id;
    nodes_set(&event->tail, stream->tail.items, stream->tail.count);
    return CUDA_SUCCESS;
}

bool capture_involves(CUstream stream, CUevent event)
{
    return stream->capture || event->capture_id;
}

CUresult capture_wait(CUstream stream, CUevent event)
{
    TRY(capture_allows_work(stream));
    struct capture *capture = capture_of(event);
    REQUIRE(capture || !event->capture_id, INVALID_VALUE);
    if (!capture)
        return event->recorded ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                               : CUDA_SUCCESS;
    if (stream->lane.legacy)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        join(capture, stream);
    if (stream->capture != capture) {
        capture->invalid = true;
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    for (size_t i = 0; i < event->tail.count; i++)
        nodes_add(&stream->tail, event->tail.items[i]);
    return CUDA_SUCCESS;
}

/* Frees the capture, and its graph too unless the caller has taken that. */
static void finish(struct capture *capture)
{
    size_t cursor = 0;
    for (CUstream stream; (stream = map_next(&capture->streams, &cursor));)
        stream->capture = NULL;
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    if (capture->graph)
        graph_free(capture->graph);
    map_free(&capture->streams);
    free(capture);
}

void capture_abandon(CUstream stream)
{
    if (stream->capture && stream->capture->origin == stream)
        finish(stream->capture);
    else if (stream->capture)
        map_remove(&stream->capture->streams, stream->lane.id);
}

/* Whether the origin stream has come to depend on every node. */
static bool is_joined(const struct capture *capture)
{
    const struct nodes *nodes = &capture->graph->nodes;
    for (size_t i = 0; i < capture->origin->tail.count; i++)
        capture->origin->tail.items[i]->marked = true;
    for (size_t i = nodes->count; i-- > 0;) {
        CUgraphNode node = nodes->items[i];
        if (!node->marked)
            return false;
        for (size_t k = 0; k < node->dependencies.count; k++)
            node->dependencies.items[k]->marked = true;
    }
    return true;
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode)
{
    ENTER_STREAM(handle);
    REQUIRE(!stream->lane.legacy, STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, ILLEGAL_STATE);
    struct capture capture = {.next = captures,
                              .id = next_id(),
                              .graph = graph_new(),
                              .origin = stream,
                              .mode = mode,
                              .thread = pthread_self()};
    captures = duplicate(&capture, sizeof capture);
    join(captures, stream);
    return CUDA_SUCCESS;
}

static CUresult verdict(const struct capture *capture)
{
    REQUIRE(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                pthread_equal(capture->thread, pthread_self()),
            STREAM_CAPTURE_WRONG_THREAD);
    REQUIRE(!capture->invalid, STREAM_CAPTURE_INVALIDATED);
    REQUIRE(is_joined(capture), STREAM_CAPTURE_UNJOINED);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    ENTER_STREAM(handle);
    struct capture *capture = stream->capture;
    REQUIRE(capture, ILLEGAL_STATE);
    if (graph)
        *graph = NULL;
    if (capture->origin != stream)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = verdict(capture);
    if (result == CUDA_SUCCESS && graph) {
        *graph = capture->graph;
        capture->graph = NULL;
    }
    finish(capture);
    return result;
}

static CUresult describe(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                         CUgraph *graph, const CUgraphNode **dependencies, size_t *count)
{
    REQUIRE(status, INVALID_VALUE);
    for (struct capture *other = captures; other && stream->lane.legacy; other = other->next)
        REQUIRE(!has_blocking_stream(other, stream->lane.context), STREAM_CAPTURE_IMPLICIT);
    const struct capture *capture = stream->capture;
    *status = !capture           ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    if (id)
        *id = capture->id;
    if (graph)
        *graph = capture->graph;
    if (dependencies)
        *dependencies = stream->tail.items;
    if (count)
        *count = stream->tail.count;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    ENTER_STREAM(handle);
    return describe(stream, status, NULL, NULL, NULL, NULL);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **dependencies, size_t *count)
{
    ENTER_STREAM(handle);
    return describe(stream, status, id, graph, dependencies, count);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **dependencies,
                                   const CUgraphEdgeData **edges, size_t *count)
{
    ENTER_STREAM(handle);
    if (edges)
        *edges = NULL;
    return describe(stream, status, id, graph, dependencies, count);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(DRIVER);
    REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
