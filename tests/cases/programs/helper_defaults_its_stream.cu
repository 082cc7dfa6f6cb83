// what: A gather routine forgets to forward its stream to a helper whose stream parameter defaults
// to 0.
// kind: wrong-stream
// severity: error
// culprit: copy_offset_range
// nvcc:
// expect: non-default
#include "tests/cases/case.h"
constexpr int N = 256;

__global__ void make_offsets(int *offsets)
{
    offsets[threadIdx.x] = N - 1 - threadIdx.x;
}
__global__ void gather(const int *offsets, int *out)
{
    out[threadIdx.x] = 3 * offsets[threadIdx.x];
}

__attribute__((noinline)) void copy_offset_range(int *dst, const int *src, cudaStream_t s = 0)
{
    CHECK(cudaMemcpyAsync(dst, src, N * sizeof(int), cudaMemcpyDeviceToDevice, s));
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    // A blocking stream: the stray copy is still ordered, it just stalls everyone else.
    cudaStream_t s = new_stream(cudaStreamDefault);
    int *offsets = on_device<int>(N), *copy = on_device<int>(N), *out = on_device<int>(N);
    int *result = pinned<int>(N);

    make_offsets<<<1, N, 0, s>>>(offsets);
    if (bug)
        copy_offset_range(copy, offsets);
    else
        copy_offset_range(copy, offsets, s);
    gather<<<1, N, 0, s>>>(copy, out);
    CHECK(cudaGetLastError());

    CHECK(cudaMemcpyAsync(result, out, N * sizeof(int), cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    std::printf("got %d, want %d\n", result[0], 3 * (N - 1));
    return 0;
}
