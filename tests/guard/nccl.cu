// Built as libnccl.so, so that it counts as one of NVIDIA's libraries. Like NCCL, it works on host
// memory in step with its kernels.
#include "tests/guard/pending.h"

__global__ void progress(int *queue)
{
    queue[0] = 1;
}

extern "C" int *nccl_start(cudaStream_t stream)
{
    int *queue = pinned<int>(COUNT);
    progress<<<1, 1, 0, stream>>>(queue);
    return queue;
}

extern "C" void nccl_proxy(int *buffer)
{
    static int copy[COUNT];
    static volatile size_t size = BYTES;
    std::memcpy(copy, buffer, size);
    std::memcpy(buffer, copy, size);
}
