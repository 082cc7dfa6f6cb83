// what: A per-thread-default-stream application hands stream 0 to a library built without that
// option, where 0 means the legacy stream.
// kind: wrong-stream
// severity: warning
// thorough: warning
// culprit: codec_unpack_block
// nvcc: --default-stream per-thread
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

// Stands in for a separately built library: this binds to the plain runtime entry point,
// while every other call in this file is redirected to its per-thread (_ptsz) twin.
extern "C" cudaError_t legacy_built_memcpy_async(void *, const void *, size_t, cudaMemcpyKind,
                                                 cudaStream_t) __asm__("cudaMemcpyAsync");

__attribute__((noinline)) void codec_unpack_block(int *dst, const int *src, cudaStream_t s)
{
    CHECK(legacy_built_memcpy_async(dst, src, N * sizeof(int), cudaMemcpyDeviceToDevice, s));
}

__global__ void load_page(int *packed)
{
    packed[threadIdx.x] = 20;
}
__global__ void decode(int *values)
{
    values[threadIdx.x] += 1;
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    int *packed = on_device<int>(N), *values = on_device<int>(N), *result = pinned<int>(1);

    // The fix names the stream, so it means the same thing on both sides of the boundary.
    cudaStream_t s = bug ? cudaStream_t{0} : cudaStreamPerThread;
    load_page<<<1, N, 0, s>>>(packed);
    codec_unpack_block(values, packed, s); // no race: legacy and per-thread streams serialise
    decode<<<1, N, 0, s>>>(values);
    CHECK(cudaGetLastError());

    CHECK(cudaMemcpyAsync(result, values, sizeof(int), cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    std::printf("got %d, want 21\n", *result);
    return 0;
}
