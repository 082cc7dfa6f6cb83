// Races that first appear when --thorough has long stopped recording, and programs that switching
// the patches could harm.
#include "tests/intrusive/scenario.h"

#include <thread>
#include <vector>

constexpr int N = 1024, STEPS = 800, LATE = 500;
constexpr long long PATIENCE = 16'000'000'000; // cycles: longer than the checker waits

__global__ void fill_slice(int *out, int first)
{
    out[first + threadIdx.x] = 1;
}

__global__ void fill_indirectly(int *const *out)
{
    (*out)[threadIdx.x] = 1;
}

__global__ void increment(int *counter)
{
    ++*counter;
}

__global__ void await(const volatile int *flag, int *released)
{
    for (long long start = clock64(); !*flag && clock64() - start < PATIENCE;) {
    }
    *released = *flag;
}

static void slices_meet(int first_step, int last_step)
{
    int *data = zeroed<int>(2 * N);
    cudaStream_t left = new_stream(), right = new_stream();
    for (int step = 0; step < STEPS; step++) {
        bool meet = step >= first_step && step <= last_step;
        fill_slice<<<1, N, 0, left>>>(data, 0);
        fill_slice<<<1, N, 0, right>>>(data, meet ? N - 1 : N);
        order(left, right);
        order(right, left);
    }
}

static void slice_recurs(bool bug)
{
    slices_meet(bug ? LATE : STEPS, LATE + 1);
}

static void slice_only_once(bool bug)
{
    slices_meet(bug ? LATE : STEPS, LATE);
}

static void stored_pointer_changes(bool bug)
{
    int *data = zeroed<int>(2 * N), *halves[] = {data, data + N}, **table = on_device<int *>(2);
    cudaStream_t left = new_stream(), right = new_stream();
    for (int step = 0; step < STEPS; step++) {
        halves[1] = bug && step >= LATE ? data : data + N;
        CHECK(cudaMemcpy(table, halves, sizeof halves, cudaMemcpyHostToDevice));
        CHECK(cudaDeviceSynchronize());
        fill_indirectly<<<1, N, 0, left>>>(table);
        fill_indirectly<<<1, N, 0, right>>>(table + 1);
        CHECK(cudaDeviceSynchronize());
    }
}

// The graph is made while the patches are off, and they go off and on again under it.
static void graph_loses_its_wait(bool bug)
{
    int *data = zeroed<int>(2 * N);
    cudaStream_t left = new_stream(), right = new_stream();
    for (int step = 0; step < LATE; step++)
        fill_slice<<<1, N, 0, left>>>(data, 0);
    cudaGraphExec_t graph = capture(left, [&] { fill_slice<<<1, N, 0, left>>>(data, N); });
    for (int step = 0; step < STEPS; step++) {
        CHECK(cudaGraphLaunch(graph, left));
        if (!bug || step < LATE)
            order(left, right);
        increment<<<1, 1, 0, right>>>(data + N + 7);
        order(right, left);
    }
}

// A launch from a new call path wants the patches back while a kernel waits for the host.
static void kernel_waits_while_patches_are_off(bool)
{
    int *counters = zeroed<int>(2), *flag = pinned<int>(1);
    cudaStream_t first = new_stream(), second = new_stream();
    for (int step = 0; step <= LATE; step++) {
        *flag = step < LATE;
        await<<<1, 1, 0, first>>>(flag, counters);
        if (step < LATE)
            increment<<<1, 1, 0, second>>>(counters + 1);
        if (step < LATE)
            CHECK(cudaDeviceSynchronize());
    }
    increment<<<1, 1, 0, second>>>(counters + 1);
    CHECK(cudaStreamSynchronize(second));
    *(volatile int *)flag = 1;
    std::printf(fetch(counters) == 1 ? "ok\n" : "the kernel gave up\n");
}

// Each thread keeps making the others' module go off and on, by captures and by launches.
static void threads_capture_and_launch(bool)
{
    constexpr int THREADS = 4, ROUNDS = 6, LAUNCHES = 200;
    int *counters = zeroed<int>(THREADS), total = 0;
    std::vector<std::thread> threads;
    for (int t = 0; t < THREADS; t++) {
        threads.emplace_back([=] {
            cudaStream_t stream = new_stream();
            for (int round = 0; round < ROUNDS; round++) {
                for (int i = 0; i < LAUNCHES; i++)
                    increment<<<1, 1, 0, stream>>>(counters + t);
                cudaGraphExec_t graph = capture(
                    stream, [&] { increment<<<1, 1, 0, stream>>>(counters + t); },
                    cudaStreamCaptureModeThreadLocal);
                for (int i = 0; i < LAUNCHES; i++)
                    CHECK(cudaGraphLaunch(graph, stream));
            }
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    for (int t = 0; t < THREADS; t++)
        total += fetch(counters + t);
    std::printf(total == THREADS * ROUNDS * LAUNCHES * 2 ? "ok\n" : "launches were lost\n");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(slice_recurs),
        SCENARIO(slice_only_once),
        SCENARIO(stored_pointer_changes),
        SCENARIO(graph_loses_its_wait),
        SCENARIO(kernel_waits_while_patches_are_off),
        SCENARIO(threads_capture_and_launch),
    };
    return run_scenario(scenarios, argc, argv);
}
