// what: Two blocking streams share a buffer with no events at all, ordered only by the legacy
// default stream's implicit barriers.
// nvcc:
// verifies: kernel results
#include "tests/cases/case.h"
#include <vector>
constexpr int N = 256;

__global__ void add(int *v, int x)
{
    v[threadIdx.x] += x;
}

int main()
{
    cudaStream_t a = new_stream(cudaStreamDefault), b = new_stream(cudaStreamDefault);
    int *v = on_device<int>(N), *unrelated = on_device<int>(N), *staged = pinned<int>(N);
    std::vector<int> host(N, 1);

    // A blocking stream waits for earlier legacy work, including this copy's trailing DMA.
    CHECK(cudaMemcpy(v, host.data(), N * sizeof(int), cudaMemcpyHostToDevice));
    add<<<1, N, 0, a>>>(v, 10);
    backlog<<<1, 1, 0, a>>>();
    add<<<1, N>>>(v, 100); // waits for a
    add<<<1, N, 0, b>>>(v, 1000);

    // Legacy work on unrelated memory is still a barrier from b to a.
    CHECK(cudaMemsetAsync(unrelated, 0, N * sizeof(int), 0));
    add<<<1, N, 0, a>>>(v, 10000);
    CHECK(cudaMemcpyAsync(staged, v, N * sizeof(int), cudaMemcpyDeviceToHost, a));
    CHECK(cudaGetLastError());

    // This blocking copy follows everything above, so the pinned copy is complete as well.
    CHECK(cudaMemcpy(host.data(), v, N * sizeof(int), cudaMemcpyDeviceToHost));
    const bool right = host[N - 1] == 11111 && staged[N - 1] == 11111;
    CHECK(cudaFree(v));
    CHECK(cudaFreeHost(staged));
    return right ? 0 : 1;
}
