/* Events. */
#include "tests/standin/driver/driver.h"

static CUresult usable(CUevent event)
{
    REQUIRE(handle_live(EVENTS, event), INVALID_HANDLE);
    return context_usable(event->context);
}

void event_release(CUevent event)
{
    free(event->tail.items);
    handle_release(EVENTS, event);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(CONTEXT);
    REQUIRE(event, INVALID_VALUE);
    *event = handle_new(EVENTS, sizeof **event);
    **event = (struct CUevent_st){.context = current_context(), .flags = flags};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER(DRIVER);
    TRY(usable(event));
    event_release(event);
    return CUDA_SUCCESS;
}

static CUresult record(CUevent event, CUstream stream, unsigned flags)
{
    TRY(usable(event));
    REQUIRE(event->context == stream->lane.context, INVALID_HANDLE);
    bool external = flags & CU_EVENT_RECORD_EXTERNAL;
    REQUIRE(stream->capture || !external, ILLEGAL_STATE);
    if (stream->capture && !external)
        return capture_record(stream, event);
    return submit(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                               .eventRecord = {event}});
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    ENTER_STREAM(handle);
    return record(event, stream, 0);
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags)
{
    ENTER_STREAM(handle);
    return record(event, stream, flags);
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags)
{
    ENTER_STREAM(handle);
    TRY(usable(event));
    bool external = flags & CU_EVENT_WAIT_EXTERNAL;
    REQUIRE(stream->capture || !external, ILLEGAL_STATE);
    if (!external && capture_involves(stream, event))
        return capture_wait(stream, event);
    return submit(
        stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {event}});
}

static CUresult readable(CUevent event)
{
    TRY(usable(event));
    TRY(capture_allows_event_use(event));
    return capture_allows_unsafe_call();
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(DRIVER);
    TRY(readable(event));
    return queue_poll(event->context, event->ticket);
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(DRIVER);
    TRY(readable(event));
    return queue_wait(event->context, event->ticket);
}

static CUresult timed(CUevent event)
{
    TRY(usable(event));
    REQUIRE(event->recorded && !(event->flags & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
    return queue_poll(event->context, event->ticket);
}

/* Work takes no time here. */
CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end)
{
    ENTER(DRIVER);
    TRY(timed(start));
    TRY(timed(end));
    *milliseconds = 0;
    return CUDA_SUCCESS;
}

static CUresult submit_to_context(CUcontext context, CUevent event, CUgraphNodeType type)
{
    TRY(context_usable(context));
    TRY(usable(event));
    TRY(capture_allows_context_use(context));
    CUgraphNodeParams job = job_from(type, &event, sizeof(CUevent));
    queue_job((struct lane){.context = context}, &job);
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    ENTER(DRIVER);
    return submit_to_context(context, event, CU_GRAPH_NODE_TYPE_EVENT_RECORD);
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event)
{
    ENTER(DRIVER);
    return submit_to_context(context, event, CU_GRAPH_NODE_TYPE_WAIT_EVENT);
}
