// As much of RMM as the hooks depend on, with its real names and layouts. RMM_SPACE is the
// release's inline namespace. Without RMM_EXPORTS_POOLS, pools are hidden, as before 26.6.
#pragma once
#include <cstddef>
#include <cuda_runtime_api.h>
#include <utility>

namespace cuda
{
inline namespace __4
{
struct stream_ref {
    cudaStream_t stream;
};
} // namespace __4
} // namespace cuda

namespace rmm
{
#ifdef RMM_SPACE
inline namespace RMM_SPACE
{
#endif
#ifdef RMM_EXPORTS_POOLS
#define RMM_EXPORTED
#else
#define RMM_EXPORTED __attribute__((visibility("hidden")))
#endif

namespace mr::detail
{
struct block {
    void *pointer;
    std::size_t size;
    bool head;
};

struct RMM_EXPORTED pool_memory_resource_impl {
    std::pair<block, block> allocate_from_block(const block &from, std::size_t size);
    block free_block(void *pointer, std::size_t size);
};

struct RMM_EXPORTED arena_memory_resource_impl {
    void *allocate(cuda::stream_ref stream, std::size_t size, std::size_t alignment);
    void deallocate(cuda::stream_ref stream, void *pointer, std::size_t size,
                    std::size_t alignment);
};
} // namespace mr::detail

// The resource is "pool", "arena" or "async". The first two are stacks; when full, they throw.
// With "binning_" in front, 1024 bytes come from the start of a larger block, which is never freed.
void use_resource(const char *name);
void *allocate(std::size_t size, cudaStream_t stream);
void deallocate(void *pointer, std::size_t size, cudaStream_t stream);

struct device_buffer {
    device_buffer(std::size_t size, cudaStream_t stream);
    ~device_buffer();
    void allocate_async(std::size_t size);
    void deallocate_async();

    void *data = nullptr;
    std::size_t size = 0;
#ifdef RMM_EXTRA_MEMBERS
    std::size_t extra[RMM_EXTRA_MEMBERS] = {256};
#endif
    std::size_t capacity = 0;
    cudaStream_t stream;
};

#ifdef RMM_SPACE
}
#endif
} // namespace rmm
