/* Stream-ordered helpers for the jobs. */
#pragma once

#include "kernels/jobs.h"

#include <cuda_runtime.h>

#define CHECK(call) check_result((call), #call, __FILE__, __LINE__)

inline void check_result(cudaError_t result, const char *call, const char *file, int line)
{
    if (result != cudaSuccess)
        fail("%s:%d: %s: %s", file, line, call, cudaGetErrorName(result));
}

enum { BLOCK = 256 };

/* Never 0, which is not a valid grid. */
inline uint32_t blocks_for(uint32_t threads)
{
    return threads / BLOCK + 1;
}

__device__ inline uint32_t thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <class T> T *device_new(size_t count, cudaStream_t stream)
{
    T *memory = NULL;
    if (count)
        CHECK(cudaMallocAsync(&memory, count * sizeof(T), stream));
    return memory;
}

inline void device_delete(void *memory, cudaStream_t stream)
{
    if (memory)
        CHECK(cudaFreeAsync(memory, stream));
}

template <class T> void copy(T *to, const T *from, size_t count, cudaStream_t stream)
{
    if (count)
        CHECK(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream));
}

template <class T> T *upload(const T *host, size_t count, cudaStream_t stream)
{
    T *memory = device_new<T>(count, stream);
    copy(memory, host, count, stream);
    return memory;
}

/* A device table with room for all of `host`. */
inline table device_table_like(const table *host, cudaStream_t stream)
{
    table made;
    made.rows = host->rows;
    made.values = device_new<int64_t>(host->rows, stream);
    made.validity = device_new<uint32_t>(validity_words(host->rows), stream);
    made.strings.offsets = device_new<uint32_t>(host->rows + 1, stream);
    made.strings.chars = device_new<char>(host->strings.offsets[host->rows], stream);
    return made;
}

inline void copy_table(const table *to, const table *from, uint32_t chars, cudaStream_t stream)
{
    copy(to->values, from->values, from->rows, stream);
    copy(to->validity, from->validity, validity_words(from->rows), stream);
    copy(to->strings.offsets, from->strings.offsets, from->rows + 1, stream);
    copy(to->strings.chars, from->strings.chars, chars, stream);
}

inline void delete_table(const table *device, cudaStream_t stream)
{
    device_delete(device->values, stream);
    device_delete(device->validity, stream);
    device_delete(device->strings.offsets, stream);
    device_delete(device->strings.chars, stream);
}
