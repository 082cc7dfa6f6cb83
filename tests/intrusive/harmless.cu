// Correct programs that an intrusive option could break. Each prints "ok".
#include "tests/intrusive/scenario.h"

#include <cooperative_groups.h>
#include <cuda.h>
#include <thread>
#include <vector>

constexpr long long PATIENCE = 8'000'000'000; // cycles: a few seconds

__global__ void increment(int *counter)
{
    ++*counter;
}

__global__ void meet(volatile int *own_flag, const volatile int *other_flag, int *meetings)
{
    *own_flag = 1;
    for (long long start = clock64(); !*other_flag && clock64() - start < PATIENCE;) {
    }
    atomicAdd(meetings, *other_flag);
}

__global__ void await(const volatile int *flag, int *released)
{
    for (long long start = clock64(); !*flag && clock64() - start < PATIENCE;) {
    }
    if (threadIdx.x == 0)
        atomicAdd(released, *flag);
}

__global__ void count_blocks(int *arrived, int *seen)
{
    atomicAdd(arrived, 1);
    cooperative_groups::this_grid().sync();
    if (blockIdx.x == 0)
        *seen = *arrived;
}

static void expect(int got, int want)
{
    got == want ? std::printf("ok\n") : std::printf("got %d, want %d\n", got, want);
}

// In pairs, on more streams than the device has hardware queues by default.
static void kernels_that_meet(bool)
{
    constexpr int KERNELS = 24;
    int *flags = zeroed<int>(KERNELS + 1), *meetings = flags + KERNELS;
    cudaStream_t streams[KERNELS];
    for (cudaStream_t &stream : streams)
        stream = new_stream();
    for (int i = 0; i < KERNELS; i++)
        meet<<<1, 1, 0, streams[i]>>>(flags + i, flags + (i + KERNELS / 2) % KERNELS, meetings);
    expect(fetch(meetings), KERNELS);
}

static void kernel_waits_for_host(bool)
{
    int *meetings = zeroed<int>(2), *flags = pinned<int>(2);
    cudaStream_t first = new_stream(), second = new_stream();
    preload(increment);
    flags[0] = flags[1] = 0;
    meet<<<1, 1, 0, first>>>(flags, flags + 1, meetings);
    increment<<<1, 1, 0, second>>>(meetings + 1);
    CHECK(cudaStreamSynchronize(second));
    *(volatile int *)&flags[1] = 1;
    expect(fetch(meetings), 1);
}

// The kernel leaves no room for another, and waits for a copy.
static void full_device_waits_for_copy(bool)
{
    int *flag = zeroed<int>(2), *released = flag + 1, *one = pinned<int>(1), blocks, threads;
    cudaStream_t first = new_stream(), second = new_stream();
    CHECK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, await));
    *one = 1;
    await<<<blocks, threads, 0, first>>>(flag, released);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    CHECK(cudaMemcpyAsync(flag, one, sizeof(int), cudaMemcpyDefault, second));
    expect(fetch(released), blocks);
}

static void cooperative_grid(bool)
{
    int blocks, *first = zeroed<int>(4), *arrived = first, *seen = arrived + 1;
    CHECK(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
    void *arguments[] = {&arrived, &seen};
    // Two at once, since each grid also touches a workspace that the driver lends it.
    for (; arrived < first + 4; arrived += 2, seen += 2)
        CHECK(cudaLaunchCooperativeKernel((void *)count_blocks, blocks, 1, arguments, 0,
                                          new_stream()));
    expect(fetch(first + 1) + fetch(first + 3), 2 * blocks);
}

// The process's first real work comes during the capture, so the options set themselves up then.
static void first_work_during_capture(bool)
{
    int *counter = on_device<int>(2);
    cudaStream_t origin = new_stream(), branch = new_stream(), outside = new_stream();
    cudaGraphExec_t graph = capture(origin, [&] {
        order(origin, branch);
        increment<<<1, 1, 0, branch>>>(counter);
        CHECK(cudaMemsetAsync(counter, 0, 2 * sizeof(int), outside));
        increment<<<1, 1, 0, outside>>>(counter + 1);
        order(branch, origin);
        increment<<<1, 1, 0, origin>>>(counter);
    });
    order(outside, origin);
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(graph, origin));
    expect(fetch(counter) + fetch(counter + 1), 7);
}

static void long_loop(bool)
{
    constexpr int ROUNDS = 20000;
    int *counter = zeroed<int>(1);
    cudaStream_t stream = new_stream();
    for (int i = 0; i < ROUNDS; i++) {
        increment<<<1, 1, 0, stream>>>(counter);
        if (i < 500)
            CHECK(cudaStreamSynchronize(stream));
    }
    expect(fetch(counter), ROUNDS);
}

static void threads_and_default_streams(bool)
{
    constexpr int THREADS = 4, ROUNDS = 200;
    int *counters = zeroed<int>(THREADS + 1), *shared = counters + THREADS;
    cudaStream_t common = new_stream();
    std::vector<std::thread> threads;
    for (int t = 0; t < THREADS; t++) {
        threads.emplace_back([=] {
            for (int i = 0; i < ROUNDS; i++) {
                increment<<<1, 1, 0, common>>>(shared);
                increment<<<1, 1, 0, t % 2 ? cudaStreamPerThread : cudaStreamLegacy>>>(counters +
                                                                                       t);
            }
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    expect(fetch(shared) + fetch(counters) + fetch(counters + 1), (THREADS + 2) * ROUNDS);
}

static void device_resets(bool)
{
    int total = 0;
    for (int i = 0; i < 2; i++) {
        int *counter = zeroed<int>(1);
        increment<<<1, 1>>>(counter);
        total += fetch(counter);
        increment<<<1, 1>>>(counter);
        CHECK(cudaDeviceReset());
    }
    expect(total, 2);
}

// The stream belongs to a context that is not the current one.
static void stream_of_another_context(bool)
{
    int *counter = zeroed<int>(1);
    cudaStream_t stream = new_stream();
    cudaKernel_t kernel;
    CHECK(cudaGetKernel(&kernel, increment));
    CUcontext other;
#if CUDA_VERSION >= 13000
    CUresult result = cuCtxCreate(&other, nullptr, 0, 0);
#else
    CUresult result = cuCtxCreate(&other, 0, 0);
#endif
    void *arguments[] = {&counter};
    for (int i = 0; i < 2 && result == CUDA_SUCCESS; i++)
        result =
            cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
    CHECK(cudaError_t(result));
    CHECK(cudaError_t(cuCtxDestroy(other)));
    expect(fetch(counter), 2);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(kernels_that_meet),
        SCENARIO(kernel_waits_for_host),
        SCENARIO(cooperative_grid),
        SCENARIO(full_device_waits_for_copy),
        SCENARIO(first_work_during_capture),
        SCENARIO(long_loop),
        SCENARIO(threads_and_default_streams),
        SCENARIO(device_resets),
        SCENARIO(stream_of_another_context),
    };
    return run_scenario(scenarios, argc, argv);
}
