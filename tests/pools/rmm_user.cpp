// Usage: RESOURCE freed-in-use|before-allocation|already-freed|none
#include <cstring>
#include <new>

#include "tests/pools/rmm.hpp"
#include "tests/pools/user.hpp"

constexpr size_t BYTES = 1024;

static void order(cudaStream_t first, cudaStream_t then)
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(then, event);
}

static void *use_on_two_streams(cudaStream_t own, cudaStream_t other, const char *fault)
{
    rmm::device_buffer buffer(BYTES, own);
    if (strcmp(fault, "before-allocation") != 0)
        order(own, other);
    cudaMemsetAsync(buffer.data, 0, BYTES, other);
    if (strcmp(fault, "freed-in-use") != 0)
        order(other, own);
    return buffer.data;
}

extern "C" int run(int, char **argv)
{
    cudaStream_t own = new_stream(), other = new_stream();
    rmm::use_resource(argv[0]);
    rmm::device_buffer empty(0, own), as_large_as_its_alignment(256, own);
    try {
        rmm::device_buffer too_large(1 << 30, own);
    } catch (const std::bad_alloc &) {
        std::puts("caught");
    }
    void *view = use_on_two_streams(own, other, argv[1]);
    if (strcmp(argv[1], "already-freed") == 0)
        cudaMemsetAsync(view, 0, BYTES, own);

    // As Thrust does, with no device_buffer.
    void *temporary = rmm::allocate(BYTES, own);
    cudaMemsetAsync(temporary, 0, BYTES, own);
    rmm::deallocate(temporary, BYTES, own);
    cudaDeviceSynchronize();
    return 0;
}
