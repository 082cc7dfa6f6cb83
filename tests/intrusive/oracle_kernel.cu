#include "src/engine/backend.h"
#include "tests/intrusive/oracle.h"

__device__ unsigned sink;

__device__ unsigned fold(uint64_t value)
{
    return unsigned(value ^ value >> 32);
}

__device__ unsigned fold(uint4 value)
{
    return value.x ^ value.y ^ value.z ^ value.w;
}

template <class T> __device__ unsigned access(char *address, bool writes)
{
    if (!writes)
        return fold(*(const T *)address);
    *(T *)address = T{};
    return 0;
}

__device__ unsigned perform(planned_access planned, char *address)
{
    bool writes = planned.mode == ACCESS_WRITE;
    if (planned.size && planned.mode == ACCESS_ATOMIC)
        return atomicOr((unsigned *)address, 0);
    if (planned.size && planned.mode == ACCESS_ATOMIC_READ)
        return *(volatile unsigned *)address;
    switch (planned.size) {
    case 1:
        return access<uint8_t>(address, writes);
    case 2:
        return access<uint16_t>(address, writes);
    case 4:
        return access<uint32_t>(address, writes);
    case 8:
        return access<uint64_t>(address, writes);
    case 16:
        return access<uint4>(address, writes);
    default:
        return 0;
    }
}

__global__ void perform_all(const planned_access *plan, char *memory)
{
    planned_access planned = plan[blockIdx.x * blockDim.x + threadIdx.x];
    if (unsigned value = perform(planned, memory + planned.offset))
        sink = value;
}

void launch_accesses(const planned_access *plan, unsigned count, char *memory, void *stream)
{
    perform_all<<<count / 256, 256, 0, (cudaStream_t)stream>>>(plan, memory);
}
