// The lifetimes of device memory, streams and events.
#include <streamsan.h>
#include <vector>

#include "scenario.h"

__global__ void consume(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x];
}

static int *allocate_on(cudaStream_t stream)
{
    int *block;
    CHECK(cudaMallocAsync(&block, BYTES, stream));
    return block;
}

static void free_on(cudaStream_t stream, int *block)
{
    CHECK(cudaFreeAsync(block, stream));
}

// what: A copy reads memory after cudaFree.
// kind: use-after-free
// severity: error
SCENARIO(copy_from_freed_memory)
{
    if (bug)
        CHECK(cudaFree(x));
    CALL(cudaMemcpyAsync(host, x, BYTES, cudaMemcpyDeviceToHost, a));
}

// what: A kernel is given a pointer into memory after cudaFree.
// kind: use-after-free
// severity: warning
// exact: error
SCENARIO(kernel_reads_freed_memory)
{
    if (bug)
        CHECK(cudaFree(y));
    consume<<<1, N / 2, 0, a>>>(y + N / 2, x);
}

// what: A memset is queued after the stream-ordered free.
// kind: use-after-free
// severity: error
SCENARIO(memset_follows_the_free_in_its_stream)
{
    int *block = allocate_on(a);
    if (bug)
        free_on(a, block);
    clear(block, a);
}

// what: The free does not wait for a reader on another stream.
// kind: use-after-free
// severity: error
SCENARIO(free_overtakes_another_streams_copy)
{
    int *block = allocate_on(a);
    order(a, b);
    copy(x, block, b);
    if (!bug)
        order(b, a);
    free_on(a, block);
}

// what: Another stream uses the block without waiting for its allocation.
// kind: use-after-free
// severity: error
SCENARIO(use_overtakes_the_allocation)
{
    int *block = allocate_on(a);
    if (!bug)
        order(a, b);
    clear(block, b);
}

// what: cudaFree does not wait for the users of stream-ordered memory.
// kind: use-after-free
// severity: error
SCENARIO(blocking_free_of_pool_memory)
{
    int *block = allocate_on(a);
    clear(block, a);
    if (!bug)
        finish(a);
    CHECK(cudaFree(block));
}

// what: cudaFreeAsync of cudaMalloc memory waits for its own stream only.
// kind: use-after-free
// severity: error
SCENARIO(stream_ordered_free_of_plain_memory)
{
    clear(x, a);
    free_on(bug ? b : a, x);
}

// what: cudaFree waits, so the next owner of the address starts afresh.
SCENARIO(blocking_free_waits_for_its_users)
{
    clear(x, a);
    CHECK(cudaFree(x));
    clear(on_device<int>(N), b);
}

// what: The pool gives a freed address to another stream as soon as it knows that to be safe.
SCENARIO(pool_hands_an_address_to_another_stream)
{
    for (int i = 0; i < 200; i++) {
        cudaStream_t stream = i % 2 ? a : b;
        int *block = allocate_on(stream);
        clear(block, stream);
        free_on(stream, block);
        usleep(50);
    }
}

// what: Getting another stream's freed address does not order the two streams.
// kind: race
// severity: error
SCENARIO(reused_address_orders_nothing)
{
    int *block = allocate_on(a);
    clear(x, a);
    free_on(a, block);
    usleep(2000);
    allocate_on(b);
    if (!bug)
        order(a, b);
    copy(y, x, b);
}

// what: Threads get each other's addresses, streams and events the moment that they are released.
SCENARIO(threads_recycle_addresses_and_handles)
{
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([] {
            for (int i = 0; i < 200; i++) {
                cudaStream_t stream = new_stream();
                cudaEvent_t cleared = new_event();
                int *plain = on_device<int>(N), *pooled = allocate_on(stream);
                copy(pooled, plain, stream);
                CHECK(cudaEventRecord(cleared, stream));
                free_on(stream, pooled);
                CHECK(cudaEventDestroy(cleared));
                CHECK(cudaStreamDestroy(stream));
                CHECK(cudaFree(plain));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

// what: A sub-allocator's block is used after its free; its neighbour lives on.
// kind: use-after-free
// severity: error
SCENARIO(block_is_used_after_its_pool_free)
{
    streamsan_pool_alloc(x, BYTES / 2, a);
    streamsan_pool_alloc(x + N / 2, BYTES / 2, a);
    streamsan_pool_free(x, BYTES / 2, a);
    clear(bug ? x : x + N / 2, a, BYTES / 2);
}

// what: A sub-allocator's block is freed on one stream while another reads it.
// kind: use-after-free
// severity: error
SCENARIO(pool_free_overtakes_a_reader)
{
    streamsan_pool_alloc(x, BYTES, a);
    order(a, b);
    copy(y, x, b);
    if (!bug)
        order(b, a);
    streamsan_pool_free(x, BYTES, a);
}

// what: A sub-allocator hands a block to another stream without ordering the two.
// kind: use-after-free
// severity: error
SCENARIO(pool_reuses_a_block_on_another_stream)
{
    streamsan_pool_alloc(x, BYTES, a);
    clear(x, a);
    streamsan_pool_free(x, BYTES, a);
    if (!bug)
        order(a, b);
    streamsan_pool_alloc(x, BYTES, b);
    clear(x, b);
}

// what: A sub-allocator splits a freed block, merges the halves again, and returns its arena.
SCENARIO(pool_splits_and_merges_blocks)
{
    streamsan_pool_alloc(x, BYTES, a);
    streamsan_pool_free(x, BYTES, a);
    for (int *half : {x, x + N / 2}) {
        streamsan_pool_alloc(half, BYTES / 2, a);
        clear(half, a, BYTES / 2);
        streamsan_pool_free(half, BYTES / 2, a);
    }
    streamsan_pool_alloc(x, BYTES, a);
    clear(x, a);
    streamsan_pool_free(x, BYTES, a);
    CHECK(cudaFree(x));
    clear(on_device<int>(N), b);
}

// An address range with room for two pages of physical memory.
struct Mapping {
    CUmemAllocationProp properties{};
    size_t page;
    CUdeviceptr base;

    Mapping()
    {
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        CALL(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
        CALL(cuMemAddressReserve(&base, 2 * page, 0, 0, 0));
    }
    CUmemGenericAllocationHandle create()
    {
        CUmemGenericAllocationHandle memory;
        CALL(cuMemCreate(&memory, page, &properties, 0));
        return memory;
    }
    char *map(size_t index, CUmemGenericAllocationHandle memory)
    {
        const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        CALL(cuMemMap(base + index * page, page, 0, memory, 0));
        CALL(cuMemSetAccess(base + index * page, page, &access, 1));
        return reinterpret_cast<char *>(base + index * page);
    }
    void unmap(size_t index)
    {
        CALL(cuMemUnmap(base + index * page, page));
    }
};

// what: A write runs from one mapping into the next, where another stream reads.
// kind: race
// severity: error
SCENARIO(write_spans_two_mappings)
{
    Mapping range;
    range.map(0, range.create());
    char *second = range.map(1, range.create());
    clear(second - BYTES, a, bug ? 2 * BYTES : BYTES);
    copy(x, second, b);
}

// what: Two addresses name the same physical memory.
// kind: race
// severity: error
SCENARIO(two_mappings_of_one_page)
{
    Mapping range;
    CUmemGenericAllocationHandle memory = range.create();
    char *first = range.map(0, memory), *second = range.map(1, bug ? memory : range.create());
    clear(first, a);
    copy(x, second, b);
}

// what: An address is used after its unmapping; the fix maps new memory there.
// kind: use-after-free
// severity: error
SCENARIO(memset_follows_the_unmap)
{
    Mapping range;
    char *start = range.map(0, range.create());
    range.unmap(0);
    if (!bug)
        range.map(0, range.create());
    clear(start, a);
}

// what: Unmapping need not wait for the memory's users.
// kind: use-after-free
// severity: error
SCENARIO(unmap_overtakes_a_memset)
{
    Mapping range;
    clear(range.map(0, range.create()), a);
    if (bug)
        usleep(20000); // so that the device does not fault
    else
        finish(a);
    range.unmap(0);
}

// what: A device reset frees cudaMalloc memory.
// kind: use-after-free
// severity: error
// alone: after other work, the host may get the address that the reset released
SCENARIO(memory_dies_with_a_reset)
{
    CHECK(cudaDeviceReset());
    if (!bug)
        x = on_device<int>(N);
    clear(x, cudaStreamLegacy);
}

// what: Stream-ordered memory outlives a reset, which ends all pending work.
SCENARIO(pool_memory_outlives_a_reset)
{
    int *block = allocate_on(a);
    clear(block, a);
    finish(a);
    CHECK(cudaDeviceReset());
    free_on(new_stream(), block);
}

// what: A memset is queued on a destroyed stream.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(work_on_a_destroyed_stream)
{
    CHECK(cudaStreamDestroy(a));
    if (!bug)
        a = new_stream();
    last_act([] { clear(x, a); });
}

// what: A stream that has answered queries before is asked for its flags after its destruction.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(query_of_a_destroyed_stream)
{
    static unsigned flags;
    for (int i = 0; i < 3; i++)
        CHECK(cudaStreamGetFlags(a, &flags));
    if (bug)
        on_thread([] { CHECK(cudaStreamDestroy(a)); });
    last_act([] { CALL(cudaStreamGetFlags(a, &flags)); });
}

// what: A stream is destroyed twice.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(stream_is_destroyed_twice)
{
    CHECK(cudaStreamDestroy(a));
    last_act([] { CALL(cudaStreamDestroy(bug ? a : b)); });
}

// what: A stream waits for an event that another thread has destroyed.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(wait_for_a_destroyed_event)
{
    CHECK(cudaEventRecord(event, a));
    if (bug)
        on_thread([] { CHECK(cudaEventDestroy(event)); });
    last_act([] { CALL(cudaStreamWaitEvent(b, event)); });
}

// what: A destroyed event is queried.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(query_of_a_destroyed_event)
{
    CHECK(cudaEventDestroy(event));
    if (!bug)
        event = new_event();
    last_act([] { CALL(cudaEventQuery(event)); });
}

// what: A stream is used after its context's destruction.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(stream_dies_with_its_context)
{
    CUcontext context;
    CALL(cuCtxCreate(&context, nullptr, 0, 0));
    cudaStream_t inner = new_stream();
    CALL(cuCtxDestroy(context));
    last_act([=] { finish(bug ? inner : a); });
}

// what: An event is used after a device reset.
// kind: invalid-handle
// severity: error
// alone: the bug ends the process
SCENARIO(event_dies_with_a_reset)
{
    CHECK(cudaDeviceReset());
    if (!bug)
        event = new_event();
    last_act([] { CALL(cudaEventSynchronize(event)); });
}

// what: A stream-ordered block is freed twice.
// kind: use-after-free
// severity: error
SCENARIO(block_is_freed_twice)
{
    int *block = allocate_on(a);
    free_on(a, block);
    if (bug)
        CALL(cudaFreeAsync(block, a));
}
