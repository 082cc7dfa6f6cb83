#include "tests/cases/library/vendor.h"

static __global__ void update(int *state)
{
    atomicAdd(state, 1);
}

int *vendor_allocate(size_t count)
{
    int *block = nullptr;
    cudaMalloc(&block, count * sizeof(int));
    return block;
}

cudaStream_t vendor_stream()
{
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

void vendor_update(int *state, cudaStream_t stream)
{
    update<<<1, 1, 0, stream>>>(state);
}
