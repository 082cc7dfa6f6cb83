// what: Four threads run range-based algorithms on their own streams over neighbouring blocks of
// one small pool, and take each other's freed blocks behind events.
#include "stream_pool.h"
#include <atomic>
#include <cub/device/device_reduce.cuh>
#include <thread>
#include <vector>
constexpr int THREADS = 4, TASKS = 24;

__global__ void fill_range(int *first, int *last, int value)
{
    for (int *p = first + threadIdx.x; p < last; p += blockDim.x)
        *p = value;
}

template <class T> T *must_allocate(StreamPool &pool, size_t bytes, cudaStream_t stream)
{
    void *p = pool.allocate(bytes, stream);
    if (!p)
        std::exit(2);
    return static_cast<T *>(p);
}

void run_task(StreamPool &pool, int rows, int value, int *result, cudaStream_t stream)
{
    int *column = must_allocate<int>(pool, rows * sizeof(int), stream),
        *total = must_allocate<int>(pool, sizeof(int), stream);
    fill_range<<<1, 256, 0, stream>>>(column, column + rows, value);
    size_t bytes = 0;
    CHECK(cub::DeviceReduce::Sum(nullptr, bytes, column, total, rows, stream));
    void *scratch = must_allocate<char>(pool, bytes, stream);
    CHECK(cub::DeviceReduce::Sum(scratch, bytes, column, total, rows, stream));
    pool.release(scratch, bytes, stream);
    pool.release(column, rows * sizeof(int), stream);
    CHECK(cudaMemcpyAsync(result, total, sizeof(int), cudaMemcpyDeviceToHost, stream));
    pool.release(total, sizeof(int), stream);
}

int main()
{
    StreamPool pool(1 << 20);
    int *results = pinned<int>(THREADS * TASKS);
    std::atomic<int> wrong{0};
    std::vector<std::thread> workers;
    for (int t = 0; t < THREADS; ++t)
        workers.emplace_back([&, t] {
            cudaStream_t stream = new_stream();
            const auto rows = [t](int task) { return 1024 * (1 + (task * 5 + t * 3) % 16); };
            for (int task = 0; task < TASKS; ++task)
                run_task(pool, rows(task), t + 1, results + t * TASKS + task, stream);
            CHECK(cudaStreamSynchronize(stream));
            for (int task = 0; task < TASKS; ++task)
                wrong += results[t * TASKS + task] != rows(task) * (t + 1);
        });
    for (std::thread &worker : workers)
        worker.join();
    std::printf("wrong tasks %d, want 0\n", wrong.load());
    return 0;
}
