// A bad store among many good launches of the same kernel, always made in launch_culprit.
#include "tests/intrusive/scenario.h"

#include <thread>

__global__ void store(int *cell)
{
    *cell = 1;
}

static int *target(int *cell, bool bug)
{
    return bug ? (int *)((char *)cell + 1) : cell;
}

// After the fault these fail, which the end of the scenario reports.
__attribute__((noinline)) void launch_innocents(cudaStream_t stream, int *cell, int count = 20)
{
    for (int i = 0; i < count; i++)
        store<<<1, 1, 0, stream>>>(cell);
}

__attribute__((noinline)) void launch_culprit(cudaStream_t stream, int *cell, bool bug)
{
    store<<<1, 1, 0, stream>>>(target(cell, bug));
}

__attribute__((noinline)) void launch_culprit_graph(cudaGraphExec_t graph, cudaStream_t stream)
{
    cudaGraphLaunch(graph, stream);
}

__global__ void hold(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

__attribute__((noinline)) void launch_bystander(cudaStream_t stream)
{
    hold<<<1, 1, 0, stream>>>(2'000'000'000);
}

static void fault_among_innocents(cudaStream_t stream, int *cell, bool bug)
{
    backlog<<<1, 1, 0, stream>>>();
    launch_innocents(stream, cell);
    launch_culprit(stream, cell, bug);
    launch_innocents(stream, cell);
}

static void one_stream(bool bug)
{
    fault_among_innocents(new_stream(), on_device<int>(2), bug);
}

static void per_thread_stream(bool bug)
{
    fault_among_innocents(cudaStreamPerThread, on_device<int>(2), bug);
}

static void in_a_graph(bool bug)
{
    cudaStream_t stream = new_stream();
    int *cell = on_device<int>(2);
    cudaGraphExec_t good = capture(stream, [&] { store<<<1, 1, 0, stream>>>(cell); });
    cudaGraphExec_t bad = capture(stream, [&] { store<<<1, 1, 0, stream>>>(target(cell, bug)); });
    backlog<<<1, 1, 0, stream>>>();
    CHECK(cudaGraphLaunch(good, stream));
    launch_innocents(stream, cell);
    launch_culprit_graph(bad, stream);
    launch_innocents(stream, cell);
}

static void two_busy_streams(bool bug)
{
    cudaStream_t busy = new_stream(), faulting = new_stream(), idle = new_stream();
    int *cells = on_device<int>(4);
    preload(store, hold, backlog);
    launch_innocents(idle, cells + 3);
    launch_innocents(busy, cells + 2);
    launch_bystander(busy);
    launch_innocents(busy, cells + 2);
    fault_among_innocents(faulting, cells, bug);
}

static void threads_share_a_stream(bool bug)
{
    cudaStream_t stream = new_stream();
    int *cell = on_device<int>(2);
    preload(store);
    std::thread other([=] { launch_innocents(stream, cell, 2000); });
    launch_innocents(stream, cell, 500);
    launch_culprit(stream, cell, bug);
    other.join();
}

static void after_a_reset(bool bug)
{
    one_stream(false);
    CHECK(cudaDeviceReset());
    fault_among_innocents(cudaStreamLegacy, on_device<int>(2), bug);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(one_stream),       SCENARIO(per_thread_stream),      SCENARIO(in_a_graph),
        SCENARIO(two_busy_streams), SCENARIO(threads_share_a_stream), SCENARIO(after_a_reset),
    };
    return run_scenario(scenarios, argc, argv);
}
