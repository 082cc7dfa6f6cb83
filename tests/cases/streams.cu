// Which streams are ordered with which: the legacy stream, per-thread streams and contexts.
#include "scenario.h"

// what: Two streams set one buffer.
// kind: race
// severity: error
// says: event
SCENARIO(two_streams_write_one_buffer)
{
    clear(x, a);
    if (!bug)
        order(a, b);
    clear(x, b);
}

// what: One stream overwrites what another is still to read.
// kind: race
// severity: error
SCENARIO(write_overtakes_a_read)
{
    copy(y, x, a);
    if (!bug)
        order(a, b);
    clear(x, b);
}

// what: A writer waits for the later of two readers only.
// kind: race
// severity: error
SCENARIO(write_follows_one_of_two_readers)
{
    copy(y, x, a);
    copy(z, x, b);
    order(b, c);
    if (!bug)
        order(a, c);
    clear(x, c);
}

// what: Two ranges overlap by one byte; in the fix they only touch.
// kind: race
// severity: error
SCENARIO(ranges_share_one_byte)
{
    clear(x, a, 101);
    clear(reinterpret_cast<char *>(x) + (bug ? 100 : 101), b, 100);
}

// what: A later, smaller write must not hide the rest of an earlier one.
// kind: race
// severity: error
SCENARIO(small_write_leaves_the_rest_pending)
{
    clear(x, a);
    clear(x, a, BYTES / 2);
    if (!bug)
        order(a, b);
    copy(y, x + N - 4, b, 16);
}

// what: Order is transitive, but only if the links are made in turn.
// kind: race
// severity: error
SCENARIO(order_passes_through_a_third_stream)
{
    clear(x, a);
    if (bug)
        order(b, c);
    order(a, b);
    if (!bug)
        order(b, c);
    copy(y, x, c);
}

// what: A stream's higher priority is taken for an order.
// kind: race
// severity: error
SCENARIO(priority_orders_nothing)
{
    cudaStream_t urgent;
    CHECK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1));
    clear(x, urgent);
    if (!bug)
        order(urgent, a);
    copy(y, x, a);
}

// what: A non-blocking stream does not wait for the legacy stream.
// kind: race
// severity: error
SCENARIO(non_blocking_stream_ignores_legacy_work)
{
    cudaStream_t reader = bug ? a : blocking_stream();
    clear(x, cudaStreamLegacy);
    copy(y, x, reader);
}

// what: Nor does the legacy stream wait for a non-blocking one.
// kind: race
// severity: error
SCENARIO(legacy_work_ignores_non_blocking_stream)
{
    clear(x, bug ? a : blocking_stream());
    copy(y, x, cudaStreamLegacy);
}

// what: Two blocking streams are ordered only by legacy work that comes between theirs.
// kind: race
// severity: error
SCENARIO(legacy_barrier_comes_too_early)
{
    cudaStream_t first = blocking_stream(), second = blocking_stream();
    if (bug)
        clear(z, cudaStreamLegacy);
    clear(x, first);
    if (!bug)
        clear(z, cudaStreamLegacy);
    copy(y, x, second);
}

// what: An event recorded on the legacy stream covers the blocking streams, and no others.
// kind: race
// severity: error
SCENARIO(record_on_legacy_covers_blocking_streams)
{
    clear(x, bug ? a : blocking_stream());
    order(cudaStreamLegacy, b);
    copy(y, x, b);
}

// what: A wait on the legacy stream holds the blocking streams back, and no others.
// kind: race
// severity: error
SCENARIO(wait_on_legacy_holds_blocking_streams)
{
    cudaStream_t reader = bug ? b : blocking_stream();
    clear(x, a);
    order(a, cudaStreamLegacy);
    copy(y, x, reader);
}

// what: A blocking stream also follows legacy work from before its creation.
SCENARIO(stream_created_after_legacy_work)
{
    clear(x, cudaStreamLegacy);
    copy(y, x, blocking_stream());
}

// what: Joining a thread does not wait for its per-thread stream; the legacy stream is shared.
// kind: race
// severity: error
// says: per-thread
SCENARIO(threads_share_legacy_but_not_per_thread)
{
    cudaStream_t stream = bug ? cudaStreamPerThread : cudaStreamLegacy;
    on_thread([=] { clear(x, stream); });
    copy(y, x, stream);
}

// what: A thread that takes over a finished thread's id does not take over its stream.
// kind: race
// severity: error
// culprit: clear
SCENARIO(next_thread_gets_a_new_stream)
{
    on_thread([] {
        clear(x, cudaStreamPerThread);
        if (!bug)
            finish(cudaStreamPerThread);
    });
    on_thread([] { clear(x, cudaStreamPerThread); });
}

// what: A per-thread stream is ordered with the legacy stream, but not with other blocking ones.
// kind: race
// severity: error
// says: per-thread
SCENARIO(per_thread_stream_is_no_barrier)
{
    clear(x, bug ? blocking_stream() : cudaStreamLegacy);
    copy(y, x, cudaStreamPerThread);
}

// what: The legacy stream waits for the per-thread stream of a thread that has ended.
SCENARIO(legacy_follows_another_threads_stream)
{
    on_thread([] { clear(x, cudaStreamPerThread); });
    copy(y, x, cudaStreamLegacy);
}

// what: A created stream orders its work, whichever threads submit it.
SCENARIO(threads_feed_one_stream)
{
    on_thread([] { clear(x, a); });
    on_thread([] { copy(y, x, a); });
    clear(y, a);
}

// what: Destroying a stream does not wait, and the next stream with its handle is another stream.
// kind: race
// severity: error
SCENARIO(new_stream_has_the_old_handle)
{
    clear(x, a);
    if (!bug)
        finish(a);
    CHECK(cudaStreamDestroy(a));
    copy(y, x, new_stream());
}

// what: A destroyed stream's work is still covered by its event, the legacy stream and the device.
SCENARIO(destroyed_stream_is_still_waited_for)
{
    cudaStream_t blocking = blocking_stream();
    clear(x, a);
    CHECK(cudaEventRecord(event, a));
    clear(y, blocking);
    clear(z, b);
    for (cudaStream_t stream : {a, b, blocking})
        CHECK(cudaStreamDestroy(stream));
    CHECK(cudaStreamWaitEvent(c, event));
    clear(x, c);
    clear(y, cudaStreamLegacy);
    CHECK(cudaDeviceSynchronize());
    clear(z, c);
}

// Runs the action in a second context on the same device, and then waits for that context.
template <class Action> static void in_other_context(Action action)
{
    CUcontext context;
    CALL(cuCtxCreate(&context, nullptr, 0, 0));
    action();
    CALL(cuCtxSynchronize());
    CALL(cuCtxPopCurrent(&context));
}

// what: The legacy streams of two contexts are unordered, but an event orders them.
// kind: race
// severity: error
SCENARIO(each_context_has_its_legacy_stream)
{
    clear(x, cudaStreamLegacy);
    CHECK(cudaEventRecord(event, cudaStreamLegacy));
    in_other_context([] {
        if (!bug)
            CHECK(cudaStreamWaitEvent(cudaStreamLegacy, event));
        copy(on_device<int>(N), x, cudaStreamLegacy);
    });
}

// what: One thread has a per-thread stream in each context.
// kind: race
// severity: error
SCENARIO(each_context_has_its_per_thread_stream)
{
    clear(x, cudaStreamPerThread);
    if (!bug)
        finish(cudaStreamPerThread);
    in_other_context([] { copy(on_device<int>(N), x, cudaStreamPerThread); });
}

// what: Synchronizing a context says nothing of another on the same device.
// kind: race
// severity: error
SCENARIO(synchronize_covers_one_context)
{
    clear(x, a);
    if (bug)
        in_other_context([] { CHECK(cudaDeviceSynchronize()); });
    else
        CHECK(cudaDeviceSynchronize());
    copy(y, x, b);
}
