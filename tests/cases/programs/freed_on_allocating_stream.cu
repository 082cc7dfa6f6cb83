// what: A buffer is freed on the stream that allocated it while a different stream is still reading
// it.
// kind: use-after-free
// severity: warning
// culprit: materialize_and_release_packed
// nvcc:
// expect:
#include "tests/cases/case.h"
#include <cstdint>
constexpr int N = 256;

struct Buffer {
    int *data;
    cudaStream_t free_on;
};

__global__ void pack(int *v)
{
    v[threadIdx.x] = 17;
}
__global__ void unpack(const int *packed, int *table)
{
    table[threadIdx.x] = packed[threadIdx.x];
}

__attribute__((noinline)) void materialize_and_release_packed(Buffer b, int *table,
                                                              cudaStream_t consumer, bool bug)
{
    if (!bug)
        b.free_on = consumer; // rebind, so that the free queues behind the last reader
    unpack<<<1, N, 0, consumer>>>(b.data, table);
    CHECK(cudaGetLastError());
    CHECK(cudaFreeAsync(b.data, b.free_on));
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t producer = new_stream(), consumer = new_stream();
    cudaEvent_t packed = new_event();
    int *table = on_device<int>(N), *result = pinned<int>(1);
    cudaMemPool_t pool; // keep freed pages mapped, so the late read does not fault
    uint64_t keep = UINT64_MAX;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));

    Buffer b{nullptr, producer};
    CHECK(cudaMallocAsync(&b.data, N * sizeof(int), producer));
    pack<<<1, N, 0, producer>>>(b.data);
    CHECK(cudaEventRecord(packed, producer));
    CHECK(cudaStreamWaitEvent(consumer, packed));
    materialize_and_release_packed(b, table, consumer, bug);

    CHECK(cudaMemcpyAsync(result, table, sizeof(int), cudaMemcpyDeviceToHost, consumer));
    CHECK(cudaDeviceSynchronize());
    std::printf("got %d, want 17\n", *result);
    return 0;
}
