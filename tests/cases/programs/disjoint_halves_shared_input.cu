// what: Two unordered streams read one constant input and write disjoint halves of one allocation,
// first through offset pointers, then through the same base pointer plus an index.
// nvcc:
// tolerated: warning
// verifies: kernel results
#include "tests/cases/case.h"
constexpr int HALF = 256;

__global__ void write_slice(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x] + 1;
}

// Harder: the read-only input is not declared const, and both launches get identical pointers.
struct Params {
    int *in, *out;
    int first;
};
__global__ void add_at_offset(Params p)
{
    p.out[p.first + threadIdx.x] += p.in[threadIdx.x];
}

int main()
{
    cudaStream_t streams[2] = {new_stream(), new_stream()};
    int *in = on_device<int>(HALF), *out = on_device<int>(2 * HALF), *host = pinned<int>(2 * HALF);
    for (int i = 0; i < HALF; ++i)
        host[i] = 10;
    CHECK(cudaMemcpyAsync(in, host, HALF * sizeof(int), cudaMemcpyHostToDevice, streams[0]));
    CHECK(cudaStreamSynchronize(streams[0]));

    for (int k = 0; k < 2; ++k) {
        CHECK(cudaMemsetAsync(out + k * HALF, 0, HALF * sizeof(int), streams[k]));
        write_slice<<<1, HALF, 0, streams[k]>>>(in, out + k * HALF);
    }
    CHECK(cudaDeviceSynchronize()); // keeps the two phases apart in a report

    for (int k = 0; k < 2; ++k) {
        add_at_offset<<<1, HALF, 0, streams[k]>>>(Params{in, out, k * HALF});
        CHECK(cudaMemcpyAsync(host + k * HALF, out + k * HALF, HALF * sizeof(int),
                              cudaMemcpyDeviceToHost, streams[k]));
    }
    CHECK(cudaGetLastError());

    // The first half is read while the second, on the same host page, may still be arriving.
    CHECK(cudaStreamSynchronize(streams[0]));
    const int low = *static_cast<volatile int *>(host);
    CHECK(cudaStreamSynchronize(streams[1]));
    return low == 21 && host[2 * HALF - 1] == 21 ? 0 : 1;
}
