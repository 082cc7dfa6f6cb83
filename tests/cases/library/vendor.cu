#include "tests/cases/library/vendor.h"

constexpr int TABLE_SIZE = 64;
static __device__ int table[TABLE_SIZE];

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

int *vendor_plan()
{
    static const int values[TABLE_SIZE] = {};
    void *address = nullptr;
    cudaMemcpyToSymbol(table, values, sizeof values);
    cudaGetSymbolAddress(&address, table);
    return static_cast<int *>(address);
}

void vendor_update(int *state, cudaStream_t stream)
{
    update<<<1, 1, 0, stream>>>(state);
}
