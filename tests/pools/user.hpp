// What the modules that use the mocks share.
#pragma once
#include <cstdio>
#include <cuda_runtime_api.h>

inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}
