// what: The kernel scan_row_vectorized does float4 loads from a view that is only 4-byte aligned,
// and the error surfaces several calls later.
// kind: device-fault
// severity: error
// culprit: launch_probability_scan
// nvcc:
// expect:
// standin: STANDIN_FAULT=scan_row_vectorized:2 STANDIN_FAULT_CODE=716
#include "tests/cases/case.h"
#include <cstdint>
constexpr int N = 256;

__global__ void softmax_stub(float *p)
{
    p[blockIdx.x * N + threadIdx.x] = 0.25f;
}
__global__ void scan_row_vectorized(const float *row, float *sums)
{
    const float4 q = reinterpret_cast<const float4 *>(row)[threadIdx.x];
    sums[threadIdx.x] = q.x + q.y + q.z + q.w;
}
__global__ void scan_row_scalar(const float *row, float *sums)
{
    const float *q = row + 4 * threadIdx.x;
    sums[threadIdx.x] = q[0] + q[1] + q[2] + q[3];
}
__global__ void innocent_rescale(float *sums)
{
    sums[threadIdx.x] *= 1.0f + (threadIdx.x & 1);
}

__attribute__((noinline)) void launch_probability_scan(const float *row, float *sums,
                                                       cudaStream_t s, bool bug)
{
    const bool aligned = reinterpret_cast<uintptr_t>(row) % sizeof(float4) == 0;
    if (bug || aligned)
        scan_row_vectorized<<<1, N, 0, s>>>(row, sums);
    else
        scan_row_scalar<<<1, N, 0, s>>>(row, sums);
    TOLERATE(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    float *probs = on_device<float>(5 * N), *sums = on_device<float>(N), *result = pinned<float>(1);

    softmax_stub<<<5, N, 0, s>>>(probs);
    launch_probability_scan(probs, sums, s, bug); // the same kernel is fine on an aligned row
    innocent_rescale<<<1, N, 0, s>>>(sums);
    backlog<<<1, 1, 0, s>>>(); // the host runs ahead of the fault
    launch_probability_scan(probs + 1, sums, s, bug);
    for (int i = 0; i < 3; ++i)
        innocent_rescale<<<1, N, 0, s>>>(sums);

    if (!TOLERATE(cudaMemcpyAsync(result, sums, sizeof(float), cudaMemcpyDeviceToHost, s)))
        return 1;
    if (!TOLERATE(cudaStreamSynchronize(s)))
        return 1;
    std::printf("got %g, want 1\n", *result);
    return 0;
}
