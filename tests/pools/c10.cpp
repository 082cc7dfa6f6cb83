#include "tests/pools/c10.hpp"

#include <cstdio>

void c10::reportMemoryUsageToProfiler(void *, int64_t change, size_t allocated, size_t reserved,
                                      Device device)
{
    std::printf("profiler: %ld %zu %zu %d %d\n", change, allocated, reserved, device.type,
                device.index);
}
