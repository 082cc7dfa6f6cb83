// Makes a CUDA call from inside a chain of libraries, whose paths are all that the test varies.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

using memset_function = decltype(&cudaMemsetAsync);

// `libraries` are copies of relay.cpp's, and end with a null pointer.
static int call_libraries(char **libraries, memset_function clear, void *bytes, cudaStream_t stream)
{
    if (!*libraries)
        return clear(bytes, 0, 1, stream);
    void *relay = dlsym(dlopen(*libraries, RTLD_NOW), "relay");
    return reinterpret_cast<decltype(&call_libraries)>(relay)(libraries + 1, clear, bytes, stream);
}
