#include "tests/pools/rmm.hpp"

#include <new>
#include <string>

namespace
{
constexpr std::size_t POOL_BYTES = 1 << 20, BIN_BYTES = 1024;
std::string resource;
char *top, *end;
bool has_bin;
void *bin;
rmm::mr::detail::pool_memory_resource_impl pool;
rmm::mr::detail::arena_memory_resource_impl arena;

char *take(std::size_t size)
{
    if (size > static_cast<std::size_t>(end - top))
        throw std::bad_alloc();
    return std::exchange(top, top + size);
}
} // namespace

using rmm::mr::detail::block;

std::pair<block, block>
rmm::mr::detail::pool_memory_resource_impl::allocate_from_block(const block &from, std::size_t size)
{
    return {{from.pointer, size, from.head}, {nullptr, from.size - size, false}};
}

block rmm::mr::detail::pool_memory_resource_impl::free_block(void *pointer, std::size_t size)
{
    return {pointer, size, false};
}

void *rmm::mr::detail::arena_memory_resource_impl::allocate(cuda::stream_ref, std::size_t size,
                                                            std::size_t)
{
    return take(size);
}

void rmm::mr::detail::arena_memory_resource_impl::deallocate(cuda::stream_ref, void *pointer,
                                                             std::size_t, std::size_t)
{
    top = static_cast<char *>(pointer);
}

void rmm::use_resource(const char *name)
{
    resource = name;
    has_bin = resource.rfind("binning_", 0) == 0;
    resource.erase(0, has_bin ? resource.find('_') + 1 : 0);
    cudaMalloc(reinterpret_cast<void **>(&top), POOL_BYTES);
    end = top + POOL_BYTES;
}

void *rmm::allocate(std::size_t size, cudaStream_t stream)
{
    void *pointer = nullptr;
    if (has_bin && size == BIN_BYTES)
        return bin = bin ? bin : allocate(8 * BIN_BYTES, stream);
    if (resource == "pool")
        return pool.allocate_from_block({take(size), size, false}, size).first.pointer;
    if (resource == "arena")
        return arena.allocate({stream}, size, 256);
    if (size > POOL_BYTES)
        throw std::bad_alloc();
    cudaMallocAsync(&pointer, size, stream);
    return pointer;
}

void rmm::deallocate(void *pointer, std::size_t size, cudaStream_t stream)
{
    if (pointer == bin)
        return;
    if (resource == "pool")
        top = static_cast<char *>(pool.free_block(pointer, size).pointer);
    else if (resource == "arena")
        arena.deallocate({stream}, pointer, size, 256);
    else
        cudaFreeAsync(pointer, stream);
}

rmm::device_buffer::device_buffer(std::size_t bytes, cudaStream_t on) : stream(on)
{
    allocate_async(bytes);
}

rmm::device_buffer::~device_buffer()
{
    deallocate_async();
}

void rmm::device_buffer::allocate_async(std::size_t bytes)
{
    size = capacity = bytes;
    data = bytes ? allocate(bytes, stream) : nullptr;
}

void rmm::device_buffer::deallocate_async()
{
    if (capacity)
        deallocate(data, capacity, stream);
}
