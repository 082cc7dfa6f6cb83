// As much of PyTorch as the hook depends on. OTHER_ABI makes a version that it does not know.
#pragma once
#include <cstddef>
#include <cstdint>

namespace c10
{
#ifdef OTHER_ABI
#define Device OtherDevice
#endif
struct Device {
    int8_t type, index;
};

void reportMemoryUsageToProfiler(void *pointer, int64_t change, size_t allocated, size_t reserved,
                                 Device device);

// The cache holds one block.
void *allocate(size_t size);
void release(void *pointer, size_t size);
} // namespace c10
