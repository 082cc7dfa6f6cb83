// A correct program whose pool, like RMM's, knows from the preprocessor whether all threads share
// stream 0. If they do, one thread may reuse another's block at once.
#include <cstdio>
#include <cuda_runtime.h>
#include <thread>

constexpr size_t BYTES = 1024;

static void *reuse(void *block)
{
    if (!block)
        std::puts("stream_ordered_memory_resource: out of memory");
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    cudaDeviceSynchronize();
#endif
    return block;
}

int main()
{
    void *block = nullptr;
    cudaMalloc(&block, BYTES);
    std::thread([=] { cudaMemsetAsync(block, 1, BYTES); }).join();
    cudaMemsetAsync(reuse(block), 2, BYTES);
    return cudaDeviceSynchronize();
}
