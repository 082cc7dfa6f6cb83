// Events, and what the host learns from waits and queries.
#include "scenario.h"

// what: A wait for an event that was never recorded does nothing.
// kind: race
// severity: error
// says: never
SCENARIO(wait_for_unrecorded_event)
{
    clear(x, a);
    if (!bug)
        CHECK(cudaEventRecord(event, a));
    CHECK(cudaStreamWaitEvent(b, event));
    copy(y, x, b);
}

// what: Synchronizing an event that was never recorded succeeds at once.
// kind: race
// severity: error
// says: never
SCENARIO(synchronize_unrecorded_event)
{
    clear(x, a);
    if (!bug)
        CHECK(cudaEventRecord(event, a));
    CHECK(cudaEventSynchronize(event));
    copy(y, x, b);
}

// what: An event covers only the work before its record.
// kind: race
// severity: error
SCENARIO(record_comes_before_the_work)
{
    if (bug)
        CHECK(cudaEventRecord(event, a));
    clear(x, a);
    if (!bug)
        CHECK(cudaEventRecord(event, a));
    CHECK(cudaStreamWaitEvent(b, event));
    copy(y, x, b);
}

// what: Recording again does not move a wait that was already made.
// kind: race
// severity: error
SCENARIO(record_comes_after_the_wait)
{
    order(a, b);
    clear(x, a);
    CHECK(cudaEventRecord(event, a));
    if (!bug)
        CHECK(cudaStreamWaitEvent(b, event));
    copy(y, x, b);
}

// what: A record on another stream replaces the first, for later waits only.
// kind: race
// severity: error
SCENARIO(second_record_replaces_the_first)
{
    clear(x, a);
    CHECK(cudaEventRecord(event, a));
    if (!bug)
        CHECK(cudaStreamWaitEvent(b, event));
    CHECK(cudaEventRecord(event, c));
    if (bug)
        CHECK(cudaStreamWaitEvent(b, event));
    copy(y, x, b);
}

// what: One stream's wait does not hold back a third, unless the host then waits for it.
// kind: race
// severity: error
SCENARIO(stream_wait_tells_the_host_nothing)
{
    clear(x, a);
    order(a, b);
    if (!bug)
        finish(b);
    copy(y, x, c);
}

// what: A new event with a destroyed one's handle is empty; destroying one keeps its waits.
// kind: race
// severity: error
SCENARIO(new_event_has_the_old_handle)
{
    clear(x, a);
    CHECK(cudaEventRecord(event, a));
    if (!bug)
        CHECK(cudaStreamWaitEvent(b, event));
    CHECK(cudaEventDestroy(event));
    CHECK(cudaStreamWaitEvent(b, new_event()));
    copy(y, x, b);
}

// The work is held up, so the first query fails. The fix polls until one succeeds.
template <class Query> static void query_once_or_poll(Query query, cudaEvent_t recorded = event)
{
    static Signal gate;
    CHECK(cudaLaunchHostFunc(a, Signal::await, &gate));
    clear(x, a);
    CHECK(cudaEventRecord(recorded, a));
    if (query() != cudaErrorNotReady)
        std::exit(2);
    Signal::raise(&gate);
    while (!bug && query() == cudaErrorNotReady)
        std::this_thread::yield();
    copy(y, x, b);
}

// what: Only a successful event query orders anything.
// kind: race
// severity: error
SCENARIO(event_query_was_not_ready)
{
    query_once_or_poll([] { return cudaEventQuery(event); });
}

// what: Only a successful stream query orders anything.
// kind: race
// severity: error
SCENARIO(stream_query_was_not_ready)
{
    query_once_or_poll([] { return cudaStreamQuery(a); });
}

// what: An elapsed time proves that its events are complete, if the call succeeds.
// kind: race
// severity: error
SCENARIO(elapsed_time_was_not_ready)
{
    cudaEvent_t start, end;
    float milliseconds;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(start, a));
    query_once_or_poll([&] { return cudaEventElapsedTime(&milliseconds, start, end); }, end);
}

// what: Synchronizing an event does not cover its stream's later work.
// kind: race
// severity: error
SCENARIO(event_synchronize_stops_at_the_record)
{
    clear(x, a);
    CHECK(cudaEventRecord(event, a));
    clear(y, a);
    CHECK(cudaEventSynchronize(event));
    copy(z, bug ? y : x, b);
}

// what: Synchronizing one stream says nothing of another.
// kind: race
// severity: error
SCENARIO(synchronize_the_wrong_stream)
{
    clear(x, a);
    finish(bug ? b : a);
    copy(y, x, b);
}

// what: Synchronizing the legacy stream covers the blocking streams only.
// kind: race
// severity: error
SCENARIO(legacy_synchronize_skips_non_blocking)
{
    clear(x, bug ? a : blocking_stream());
    finish(cudaStreamLegacy);
    copy(y, x, b);
}

// what: So does a successful query of it.
// kind: race
// severity: error
SCENARIO(legacy_query_skips_non_blocking)
{
    clear(x, bug ? a : blocking_stream());
    while (cudaStreamQuery(cudaStreamLegacy) == cudaErrorNotReady)
        std::this_thread::yield();
    copy(y, x, b);
}

// what: What one thread has waited for precedes every thread's later work, but handle 2 is its own
// stream.
// kind: race
// severity: error
SCENARIO(other_thread_synchronizes)
{
    clear(x, cudaStreamPerThread);
    on_thread(
        [] { CHECK(bug ? cudaStreamSynchronize(cudaStreamPerThread) : cudaDeviceSynchronize()); });
    copy(y, x, b);
}

// what: A synchronize does not cover what another thread submits while it waits.
// kind: race
// severity: error
SCENARIO(work_arrives_during_a_synchronize)
{
    static Signal gate, started;
    CHECK(cudaLaunchHostFunc(a, Signal::await, &gate));
    CHECK(cudaEventRecord(event, a));
    std::thread waiter([] {
        Signal::raise(&started);
        CHECK(cudaEventSynchronize(event));
    });
    Signal::await(&started);
    clear(x, a);
    Signal::raise(&gate);
    waiter.join();
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: A context's event covers all its streams, where a stream's covers one.
// kind: race
// severity: error
SCENARIO(context_event_covers_every_stream)
{
    CUcontext context;
    CALL(cuCtxGetCurrent(&context));
    clear(x, a);
    CALL(bug ? cuEventRecord(event, c) : cuCtxRecordEvent(context, event));
    CHECK(cudaStreamWaitEvent(b, event));
    copy(y, x, b);
}

// what: A context's wait holds all its streams, where a stream's holds one.
// kind: race
// severity: error
SCENARIO(context_wait_holds_every_stream)
{
    CUcontext context;
    CALL(cuCtxGetCurrent(&context));
    clear(x, a);
    CHECK(cudaEventRecord(event, a));
    CALL(bug ? cuStreamWaitEvent(c, event, 0) : cuCtxWaitEvent(context, event));
    copy(y, x, b);
}

// what: Allocating waits for nothing, but freeing device memory does.
// kind: race
// severity: error
SCENARIO(allocating_does_not_wait)
{
    clear(x, a);
    int *block = on_device<int>(N);
    pinned<int>(N);
    if (!bug)
        CHECK(cudaFree(block));
    copy(y, x, b);
}

// what: Freeing a null pointer waits for nothing, but freeing pinned memory does.
// kind: race
// severity: error
SCENARIO(freeing_null_does_not_wait)
{
    clear(x, a);
    CHECK(bug ? cudaFree(nullptr) : cudaFreeHost(host));
    copy(y, x, b);
}

// what: cudaFree of stream-ordered memory waits for nothing.
// kind: race
// severity: error
SCENARIO(freeing_pool_memory_does_not_wait)
{
    int *pooled;
    CHECK(cudaMallocAsync(&pooled, BYTES, c));
    finish(c);
    clear(x, a);
    CHECK(cudaFree(bug ? pooled : z));
    copy(y, x, b);
}
