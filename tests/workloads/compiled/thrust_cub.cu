/* Sorts with Thrust and sums with CUB. The fault leaves the stream out of a call to each. */
#include "tests/workloads/workload.h"

#include <cub/device/device_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

constexpr int COUNT = 1 << 18;

static void sum(const float *values, float *total, cudaStream_t stream, bool wrong_stream)
{
    size_t bytes = 0;
    void *scratch = nullptr;
    CHECK(cub::DeviceReduce::Sum(scratch, bytes, values, total, COUNT, stream));
    CHECK(cudaMallocAsync(&scratch, bytes, stream));
    if (wrong_stream)
        /* planted: wrong-stream */
        CHECK(cub::DeviceReduce::Sum(scratch, bytes, values, total, COUNT));
    else
        CHECK(cub::DeviceReduce::Sum(scratch, bytes, values, total, COUNT, stream));
    CHECK(cudaFreeAsync(scratch, stream));
}

int main(int argc, char **argv)
{
    bool wrong_stream = wants_wrong_stream(argc, argv);
    cudaStream_t stream = new_stream();
    float *values = upload_sample(COUNT, stream);
    float *total = static_cast<float *>(on_device(sizeof *total));

    if (wrong_stream)
        /* planted: wrong-stream */
        thrust::sort(thrust::device, values, values + COUNT);
    else
        thrust::sort(thrust::cuda::par.on(stream), values, values + COUNT);
    sum(values, total, stream, wrong_stream);
    show("sorted", values, COUNT * sizeof *values, stream);
    show("total", total, sizeof *total, stream);

    CHECK(cudaFree(total));
    CHECK(cudaFree(values));
    return 0;
}
