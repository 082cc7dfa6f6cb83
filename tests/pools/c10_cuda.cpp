#include "tests/pools/c10.hpp"

#include <cuda_runtime_api.h>

constexpr size_t SEGMENT = 1 << 21;
constexpr c10::Device GPU{1, 0};

void *c10::allocate(size_t size)
{
    static void *segment;
    if (!segment)
        cudaMalloc(&segment, SEGMENT);
    reportMemoryUsageToProfiler(segment, static_cast<int64_t>(size), size, SEGMENT, GPU);
    return segment;
}

void c10::release(void *pointer, size_t size)
{
    reportMemoryUsageToProfiler(pointer, -static_cast<int64_t>(size), 0, SEGMENT, GPU);
}
