// what: A test reads results with a blocking cudaMemcpy, which waits for a blocking stream in a
// legacy build but not in a per-thread one.
// kind: race
// severity: warning
// culprit: read_back_group_sizes
// nvcc: --default-stream per-thread
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

__global__ void count_groups(int *sizes)
{
    sizes[threadIdx.x] = 42;
}

__attribute__((noinline)) int read_back_group_sizes(const int *sizes, cudaStream_t s, bool bug)
{
    int host[N];
    if (bug) {
        CHECK(cudaMemcpy(host, sizes, sizeof host, cudaMemcpyDeviceToHost));
    } else {
        CHECK(cudaMemcpyAsync(host, sizes, sizeof host, cudaMemcpyDeviceToHost, s));
        CHECK(cudaStreamSynchronize(s));
    }
    return host[0];
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream(cudaStreamDefault);
    int *sizes = on_device<int>(N);

    CHECK(cudaMemsetAsync(sizes, 0, N * sizeof(int), s));
    count_groups<<<1, 1, 0, s>>>(sizes + N - 1); // loads the kernel before the timing matters
    CHECK(cudaStreamSynchronize(s));

    backlog<<<1, 1, 0, s>>>();
    count_groups<<<1, N, 0, s>>>(sizes);
    CHECK(cudaGetLastError());
    std::printf("got %d, want 42\n", read_back_group_sizes(sizes, s, bug));
    CHECK(cudaDeviceSynchronize());
    return 0;
}
