// what: A function returns its pinned staging block to a pool right after enqueueing the upload,
// and the next owner overwrites it.
// kind: host-buffer
// severity: error
// culprit: upload_column_descriptors
// nvcc:
// expect:
#include "tests/cases/case.h"
#include <vector>
constexpr int N = 256;

std::vector<int *> free_blocks; // a pinned pool that knows nothing about streams
struct Staging {
    int *p;
    Staging() : p(free_blocks.back())
    {
        free_blocks.pop_back();
    }
    ~Staging()
    {
        free_blocks.push_back(p);
    }
};

__attribute__((noinline)) void upload_column_descriptors(int *device, cudaStream_t s, bool bug)
{
    Staging block;
    for (int i = 0; i < N; ++i)
        block.p[i] = 100 + i;
    CHECK(cudaMemcpyAsync(device, block.p, N * sizeof(int), cudaMemcpyHostToDevice, s));
    if (!bug)
        CHECK(cudaStreamSynchronize(s));
}

__attribute__((noinline)) void unrelated_pool_user()
{
    Staging block;
    std::memset(block.p, 0xEE, N * sizeof(int));
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    int *descriptors = on_device<int>(N), *result = pinned<int>(1);
    free_blocks.push_back(pinned<int>(N));

    backlog<<<1, 1, 0, s>>>();
    CHECK(cudaGetLastError());
    upload_column_descriptors(descriptors, s, bug);
    unrelated_pool_user();
    CHECK(cudaMemcpyAsync(result, descriptors, sizeof(int), cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    std::printf("got %d, want 100\n", *result);
    return 0;
}
