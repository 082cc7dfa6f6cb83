/* Correct loops that would make a careless checker's tables grow without end. */
#include "tests/bench/loops.h"
#include "tests/workloads/workload.h"

#include <pthread.h>
#include <streamsan.h>

constexpr long SLOTS = 1 << 17;
constexpr size_t SLOT_BYTES = 64;

__global__ void touch(char *slot)
{
    *slot = 1;
}

static char *device_slot(long index)
{
    static char *slots = static_cast<char *>(on_device(SLOTS * SLOT_BYTES));
    return slots + index % SLOTS * SLOT_BYTES;
}

/* One step is one call: two streams hand buffers back and forth with events. */
static void pipeline(long steps, bool synchronize)
{
    constexpr long CALLS_PER_PASS = 8;
    constexpr long PASSES_PER_SYNCHRONIZE = 16;
    constexpr long RING = 4096;
    static cudaStream_t producer = new_stream();
    static cudaStream_t consumer = new_stream();
    static char *host = static_cast<char *>(pinned(RING * SLOT_BYTES));
    cudaEvent_t handed_over;
    CHECK(cudaEventCreateWithFlags(&handed_over, cudaEventDisableTiming));

    for (long pass = 0; pass < steps / CALLS_PER_PASS; pass++) {
        char *slot = device_slot(pass % RING);
        char *source = host + pass % RING * SLOT_BYTES;
        CHECK(cudaMemcpyAsync(slot, source, SLOT_BYTES, cudaMemcpyHostToDevice, producer));
        touch<<<1, 1, 0, producer>>>(slot);
        CHECK(cudaEventRecord(handed_over, producer));
        CHECK(cudaStreamWaitEvent(consumer, handed_over));
        touch<<<1, 1, 0, consumer>>>(slot);
        CHECK(cudaMemsetAsync(slot, 0, SLOT_BYTES, consumer));
        CHECK(cudaEventRecord(handed_over, consumer));
        CHECK(cudaStreamWaitEvent(producer, handed_over));
        if (synchronize && pass % PASSES_PER_SYNCHRONIZE == 0)
            CHECK(cudaStreamSynchronize(producer));
    }
    CHECK(cudaStreamSynchronize(producer));
    CHECK(cudaEventDestroy(handed_over));
}

void calls_with_synchronizes(long steps)
{
    pipeline(steps, true);
}

void calls_without_synchronizes(long steps)
{
    pipeline(steps, false);
}

/* Every other stream is destroyed with its work still pending. */
void short_lived_streams(long steps)
{
    for (long step = 0; step < steps; step++) {
        cudaStream_t stream = new_stream();
        touch<<<1, 1, 0, stream>>>(device_slot(step));
        if (step % 2)
            CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaStreamDestroy(stream));
    }
    CHECK(cudaDeviceSynchronize());
}

void short_lived_events(long steps)
{
    static cudaStream_t streams[] = {new_stream(), new_stream()};
    for (long step = 0; step < steps; step++) {
        cudaEvent_t event;
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        touch<<<1, 1, 0, streams[step % 2]>>>(device_slot(0));
        CHECK(cudaEventRecord(event, streams[step % 2]));
        CHECK(cudaStreamWaitEvent(streams[1 - step % 2], event));
        CHECK(cudaEventDestroy(event));
    }
    CHECK(cudaDeviceSynchronize());
}

static void *use_per_thread_stream(void *slot)
{
    touch<<<1, 1, 0, cudaStreamPerThread>>>(static_cast<char *>(slot));
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    return nullptr;
}

void short_lived_threads(long steps)
{
    for (long step = 0; step < steps; step++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, nullptr, use_per_thread_stream, device_slot(step)));
        CHECK(pthread_join(thread, nullptr));
    }
}

/* One step allocates a block, uses one in scattered order, and frees one. */
void live_allocations(long steps)
{
    constexpr long STRIDE = 7919;
    static cudaStream_t stream = new_stream();
    char **blocks = new char *[steps];
    for (long step = 0; step < steps; step++)
        blocks[step] = static_cast<char *>(on_device(SLOT_BYTES));
    for (long step = 0; step < steps; step++)
        touch<<<1, 1, 0, stream>>>(blocks[step * STRIDE % steps]);
    CHECK(cudaStreamSynchronize(stream));
    for (long step = 0; step < steps; step++)
        CHECK(cudaFree(blocks[step]));
    delete[] blocks;
}

/* Two streams download the column tiles of one array, with no wait. Each tile's span covers almost
 * all the others. */
void column_tiles(long steps)
{
    constexpr size_t WIDTH = 16, ROWS = 8;
    static cudaStream_t streams[] = {new_stream(), new_stream()};
    const size_t pitch = WIDTH * steps;
    char *device = static_cast<char *>(on_device(pitch * ROWS));
    char *host = static_cast<char *>(pinned(pitch * ROWS));
    for (long step = 0; step < steps; step++)
        CHECK(cudaMemcpy2DAsync(host + step * WIDTH, pitch, device + step * WIDTH, pitch, WIDTH,
                                ROWS, cudaMemcpyDeviceToHost, streams[step % 2]));
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(host));
}

/* Two streams read a window that slides by a byte, with no wait, and write behind it. */
void sliding_windows(long steps)
{
    constexpr long WINDOW = 1 << 16;
    static cudaStream_t streams[] = {new_stream(), new_stream()};
    char *input = device_slot(0), *outputs = device_slot(SLOTS / 2);
    for (long step = 0; step < steps; step++)
        CHECK(cudaMemcpyAsync(outputs + step % 2 * WINDOW, input + step, WINDOW,
                              cudaMemcpyDeviceToDevice, streams[step % 2]));
    CHECK(cudaDeviceSynchronize());
}

/* One step takes a block, uses it and gives it back. Blocks of changing sizes wander through a
 * stream-ordered pool and a caching one in turn, and the host never waits. */
void recycled_blocks(long steps)
{
    constexpr long PLACES = 4093;
    constexpr long SIZES = 7;
    static cudaStream_t stream = new_stream();
    static char *pools[] = {device_slot(0), static_cast<char *>(on_device(SLOTS * SLOT_BYTES))};
    const streamsan_interface *checker = streamsan_interface_();
    for (long step = 0; step < steps; step++) {
        bool cached = step % 2;
        char *block = pools[cached] + step % PLACES * SLOT_BYTES;
        size_t size = (1 + step % SIZES) * SLOT_BYTES;
        if (cached && checker)
            checker->cache_alloc(block, size);
        else
            streamsan_pool_alloc(block, size, stream);
        touch<<<1, 1, 0, stream>>>(block);
        if (cached && checker)
            checker->cache_free(block);
        else
            streamsan_pool_free(block, size, stream);
    }
    CHECK(cudaStreamSynchronize(stream));
}
