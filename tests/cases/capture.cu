// Calls that break a capture, each beside a form that is allowed.
#include "scenario.h"

// The action is followed by more captured work, whose failure is only a consequence.
template <class Action>
static void while_capturing(cudaStream_t stream, cudaStreamCaptureMode mode, Action action)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, mode));
    clear(x, stream);
    action();
    clear(x, stream);
    CALL(cudaStreamEndCapture(stream, &graph));
}

template <class Action> static void while_capturing(Action action)
{
    while_capturing(a, cudaStreamCaptureModeGlobal, action);
}

static void allocate()
{
    void *block;
    CALL(cudaMalloc(&block, BYTES));
}

// what: The device is synchronized during a capture, even a relaxed one.
// kind: capture
// severity: error
// count: 1
SCENARIO(device_is_synchronized)
{
    while_capturing(a, cudaStreamCaptureModeRelaxed,
                    [] { CALL(bug ? cudaDeviceSynchronize() : cudaStreamSynchronize(b)); });
}

// what: The capturing stream is queried; asking whether it captures is allowed.
// kind: capture
// severity: error
// count: 1
SCENARIO(capturing_stream_is_queried)
{
    while_capturing([] {
        cudaStreamCaptureStatus status;
        CALL(bug ? cudaStreamQuery(a) : cudaStreamIsCapturing(a, &status));
    });
}

// what: Even asking for the capturing stream's id breaks the capture.
// kind: capture
// severity: error
// count: 1
SCENARIO(stream_id_is_asked_for)
{
    while_capturing([] {
        unsigned long long id;
        CALL(cudaStreamGetId(bug ? a : b, &id));
    });
}

// what: cudaMalloc is barred unless the thread is in relaxed mode.
// kind: capture
// severity: error
// count: 1
// culprit: allocate
SCENARIO(memory_is_allocated)
{
    while_capturing([] {
        cudaStreamCaptureMode mode =
            bug ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeRelaxed;
        CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
        allocate();
        CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
    });
}

// what: A global capture bars other threads' unsafe calls too.
// kind: capture
// severity: error
// count: 1
// culprit: allocate
SCENARIO(another_thread_allocates)
{
    while_capturing(a, bug ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal,
                    [] { on_thread(allocate); });
}

// what: Any thread's legacy work breaks the capture of a blocking stream.
// kind: capture
// severity: error
// count: 1
// culprit: clear
SCENARIO(legacy_stream_meets_a_blocking_capture)
{
    while_capturing(bug ? blocking_stream() : a, cudaStreamCaptureModeRelaxed,
                    [] { on_thread([] { clear(y, cudaStreamLegacy); }); });
}

// what: A capture waits for an event from outside it, without the external flag.
// kind: capture
// severity: error
// count: 1
SCENARIO(wait_for_uncaptured_work)
{
    clear(y, b);
    CHECK(cudaEventRecord(event, b));
    while_capturing([] { CALL(cudaStreamWaitEvent(a, event, bug ? 0 : cudaEventWaitExternal)); });
}

// what: The host waits for an event that was recorded in the capture.
// kind: capture
// severity: error
// count: 1
SCENARIO(captured_event_is_synchronized)
{
    while_capturing([] {
        CHECK(cudaEventRecord(event, a));
        if (bug)
            CALL(cudaEventSynchronize(event));
    });
}

// what: A side stream enters the capture by a wait, and is not joined back.
// kind: capture
// severity: error
// count: 1
SCENARIO(fork_is_never_joined)
{
    while_capturing([] {
        order(a, b);
        clear(y, b);
        if (!bug)
            order(b, a);
    });
}

// what: The side stream is synchronized, although no call began a capture on it.
// kind: capture
// severity: error
// count: 1
SCENARIO(forked_stream_is_synchronized)
{
    while_capturing([] {
        order(a, b);
        clear(y, b);
        if (bug)
            finish(b);
        order(b, a);
    });
    finish(b);
}

// what: Only a relaxed capture may end on another thread.
// kind: capture
// severity: error
// count: 1
// alone: the bug ends the process
SCENARIO(capture_ends_on_another_thread)
{
    cudaGraph_t graph;
    on_thread([] {
        CHECK(cudaStreamBeginCapture(a, bug ? cudaStreamCaptureModeGlobal
                                            : cudaStreamCaptureModeRelaxed));
    });
    clear(x, a);
    last_act([&] { CALL(cudaStreamEndCapture(a, &graph)); });
}

// what: A stream callback cannot be captured; a host function can.
// kind: capture
// severity: error
// count: 1
SCENARIO(callback_is_captured)
{
    while_capturing([] {
        if (bug)
            CALL(cudaStreamAddCallback(
                a, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
        else
            CHECK(cudaLaunchHostFunc(
                a, [](void *) {}, nullptr));
    });
}

// what: A second capture on the stream breaks at another call.
// kind: capture
// severity: error
// count: 2
SCENARIO(each_broken_capture_is_reported)
{
    while_capturing([] {
        if (bug)
            finish(a);
    });
    while_capturing([] {
        if (bug)
            allocate();
    });
}

// what: The capturing thread works on its per-thread stream, which is not the one that it captures.
// kind: capture
// severity: warning
SCENARIO(memset_escapes_to_the_per_thread_stream)
{
    while_capturing(bug ? a : cudaStreamPerThread, cudaStreamCaptureModeGlobal,
                    [] { clear(y, cudaStreamPerThread); });
}

// what: Captured work races with nothing, and the checker's own queries leave the capture whole.
SCENARIO(captured_work_does_not_run)
{
    clear(x, c);
    while_capturing([] {
        cudaStream_t late = new_stream();
        order(a, late);
        copy(x, pageable, late);
        copy(host, x, late);
        order(late, a);
    });
    clear(x, c);
}

// what: One capture waits for an event from another.
// kind: capture
// severity: error
SCENARIO(two_captures_are_merged)
{
    while_capturing([] {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(b, cudaStreamCaptureModeGlobal));
        clear(y, b);
        if (bug)
            order(b, a);
        CALL(cudaStreamEndCapture(b, &graph));
    });
}

// what: The capture is ended on a stream that did not begin it.
// kind: capture
// severity: error
// count: 1
SCENARIO(capture_ends_on_the_forked_stream)
{
    while_capturing([] {
        cudaGraph_t graph;
        order(a, b);
        order(b, a);
        if (bug)
            CALL(cudaStreamEndCapture(b, &graph));
    });
}

// what: A blocking copy uses the legacy stream while a blocking stream captures.
// kind: capture
// severity: error
// count: 1
SCENARIO(blocking_copy_meets_a_blocking_capture)
{
    cudaStream_t stream = blocking_stream();
    while_capturing(stream, cudaStreamCaptureModeGlobal, [=] {
        CALL(bug ? cudaMemcpy(y, host, BYTES, cudaMemcpyDefault)
                 : cudaMemcpyAsync(y, host, BYTES, cudaMemcpyDefault, stream));
    });
}

// what: A destructor frees device memory during the capture.
// kind: capture
// severity: error
// count: 1
SCENARIO(memory_is_freed)
{
    while_capturing([] {
        if (bug)
            CALL(cudaFree(z));
    });
}

// what: Asking about the legacy stream fails during a blocking capture, but does not break it.
SCENARIO(failures_that_leave_the_capture_whole)
{
    while_capturing(blocking_stream(), cudaStreamCaptureModeGlobal, [] {
        cudaStreamCaptureStatus status;
        if (cudaStreamIsCapturing(cudaStreamLegacy, &status) != cudaErrorStreamCaptureImplicit)
            std::exit(2);
    });
}

// what: Another thread may work on the default streams while a non-blocking stream captures.
SCENARIO(other_thread_uses_default_streams)
{
    while_capturing([] {
        on_thread([] {
            clear(y, cudaStreamLegacy);
            clear(z, cudaStreamPerThread);
        });
    });
}
