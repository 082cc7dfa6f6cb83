// Host functions and stream callbacks: what they order, and what they may not do.
#include "scenario.h"

static Signal done;

static void CUDART_CB refill(void *buffer)
{
    scribble(buffer);
}

static void CUDART_CB raise_done(cudaStream_t, cudaError_t, void *)
{
    Signal::raise(&done);
}

// what: A host function's start proves the work before it complete, but none after it.
// kind: race
// severity: error
SCENARIO(host_function_signals_too_early)
{
    if (!bug)
        clear(x, a);
    CHECK(cudaLaunchHostFunc(a, Signal::raise, &done));
    if (bug)
        clear(x, a);
    Signal::await(&done);
    copy(y, x, b);
}

// what: A callback's start proves only its own stream's work complete.
// kind: race
// severity: error
SCENARIO(callback_signals_for_another_stream)
{
    clear(x, a);
    CHECK(cudaStreamAddCallback(bug ? c : a, raise_done, nullptr, 0));
    Signal::await(&done);
    copy(y, x, b);
}

// what: A graph's host node signals the host. The checker takes it for a possible flag.
// tolerated: doubt
SCENARIO(host_node_signals_completion)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] {
        clear(x, a);
        CHECK(cudaLaunchHostFunc(a, Signal::raise, &done));
        clear(y, a);
    }));
    CHECK(cudaGraphLaunch(exec, a));
    Signal::await(&done);
    copy(z, x, b);
}

// what: A host function that starts before its enqueue returns still orders another thread's work.
SCENARIO(host_function_outruns_its_enqueue)
{
    static Signal consumed;
    constexpr int ROUNDS = 2000;
    std::thread consumer([] {
        for (int i = 0; i < ROUNDS; i++) {
            Signal::await(&done);
            scribble(host);
            copy(y, x, b);
            finish(b);
            Signal::raise(&consumed);
        }
    });
    for (int i = 0; i < ROUNDS; i++) {
        copy(x, host, a);
        CHECK(cudaLaunchHostFunc(a, Signal::raise, &done));
        Signal::await(&consumed);
    }
    consumer.join();
}

// what: Host functions refill one pinned buffer between its uploads, all queued before any runs.
SCENARIO(host_functions_fill_the_staging_buffer)
{
    CHECK(cudaLaunchHostFunc(a, Signal::await, &done));
    for (int *target : {x, y, z}) {
        CHECK(cudaLaunchHostFunc(a, refill, host));
        copy(target, host, a);
    }
    CHECK(cudaLaunchHostFunc(a, refill, host));
    Signal::raise(&done);
}

// what: The host function that fills the source is on another stream, ordered by an event.
SCENARIO(host_function_fills_for_another_stream)
{
    CHECK(cudaLaunchHostFunc(a, Signal::await, &done));
    CHECK(cudaLaunchHostFunc(a, refill, host));
    order(a, b);
    copy(x, host, b);
    Signal::raise(&done);
}

// what: A graph's host node refills the source of its upload at each launch.
SCENARIO(host_node_fills_the_staging_buffer)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] {
        CHECK(cudaLaunchHostFunc(a, refill, host));
        copy(x, host, a);
    }));
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(exec, a));
}

// what: A host function on an unrelated stream overwrites an upload's source.
// kind: host-buffer
// severity: error
SCENARIO(host_function_recycles_too_early)
{
    copy(x, host, a);
    if (!bug)
        order(a, b);
    CHECK(cudaLaunchHostFunc(b, refill, host));
    finish(b);
}

__attribute__((noinline)) static void call_the_runtime(void *)
{
    clear(x, b);
}

__attribute__((noinline)) static void call_the_driver(void *)
{
    CALL(cuStreamQuery(b));
}

// The fix has the host function wake this thread, which makes the call.
static void from_host_function(cudaHostFn_t function)
{
    CHECK(cudaLaunchHostFunc(a, bug ? function : Signal::raise, &done));
    if (bug)
        return;
    Signal::await(&done);
    function(nullptr);
}

// what: A host function enqueues work.
// kind: callback
// severity: error
// culprit: call_the_runtime
SCENARIO(runtime_call_in_host_function)
{
    from_host_function(call_the_runtime);
}

// what: A host function queries a stream through the driver.
// kind: callback
// severity: error
// culprit: call_the_driver
SCENARIO(driver_call_in_host_function)
{
    from_host_function(call_the_driver);
}

// what: A stream callback enqueues work.
// kind: callback
// severity: error
// culprit: call_the_runtime
SCENARIO(runtime_call_in_stream_callback)
{
    CHECK(cudaStreamAddCallback(
        a,
        [](cudaStream_t, cudaError_t, void *) {
            if (bug)
                call_the_runtime(nullptr);
        },
        nullptr, 0));
}

// what: A graph's host node enqueues work.
// kind: callback
// severity: error
// culprit: call_the_runtime
SCENARIO(runtime_call_in_host_node)
{
    cudaGraph_t graph =
        captured(a, [] { CHECK(cudaLaunchHostFunc(a, bug ? call_the_runtime : refill, host)); });
    CHECK(cudaGraphLaunch(instantiated(graph), a));
}

// what: Other threads may call CUDA while a host function is running.
SCENARIO(calls_while_a_host_function_runs)
{
    static Signal started;
    CHECK(cudaLaunchHostFunc(
        a,
        [](void *) {
            Signal::raise(&started);
            Signal::await(&done);
        },
        nullptr));
    Signal::await(&started);
    clear(x, b);
    finish(b);
    Signal::raise(&done);
}

// what: A loop refills one source for each upload, while a host function holds them all back. The
// fix fills it once, which is what the host function waits for.
// kind: host-buffer
// severity: warning
// says: holds the stream back
SCENARIO(source_is_refilled_behind_a_host_function)
{
    Signal filled;
    CHECK(cudaLaunchHostFunc(a, Signal::await, &filled));
    for (int *target : {x, y, z}) {
        if (bug || target == y)
            scribble(host);
        copy(target, host, a);
    }
    Signal::raise(&filled);
    finish(a);
}
