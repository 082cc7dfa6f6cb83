/* The device, its streams and the staging pool. */
#include "kernels/gpu/device.cuh"
#include "kernels/gpu/staging.cuh"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t released;
    staging_block blocks[4];
    staging_block *oldest, *newest;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, {}, NULL, NULL};

staging_block *staging_acquire()
{
    pthread_mutex_lock(&pool.lock);
    while (!pool.oldest)
        pthread_cond_wait(&pool.released, &pool.lock);
    staging_block *block = pool.oldest;
    pool.oldest = block->next;
    pthread_mutex_unlock(&pool.lock);
    CHECK(cudaEventSynchronize(block->idle));
    return block;
}

void staging_release(staging_block *block)
{
    block->next = NULL;
    pthread_mutex_lock(&pool.lock);
    if (pool.oldest)
        pool.newest->next = block;
    else
        pool.oldest = block;
    pool.newest = block;
    pthread_cond_signal(&pool.released);
    pthread_mutex_unlock(&pool.lock);
}

struct device device_open(void)
{
    cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, 0));
    struct device device;
    snprintf(device.name, sizeof device.name, "%s", properties.name);
    device.executes_kernels = !strstr(properties.name, "stand-in");
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    device.default_stream = "per-thread";
#else
    device.default_stream = "legacy";
#endif
    for (staging_block &block : pool.blocks) {
        CHECK(cudaMallocHost(&block.bytes, STAGING_BYTES));
        CHECK(cudaEventCreateWithFlags(&block.idle, cudaEventDisableTiming));
        staging_release(&block);
    }
    return device;
}

void device_close(void)
{
    for (staging_block &block : pool.blocks) {
        CHECK(cudaEventDestroy(block.idle));
        CHECK(cudaFreeHost(block.bytes));
    }
}

cudaStream_t stream_open(enum stream_kind kind)
{
    cudaStream_t stream = 0;
    if (kind != STREAM_DEFAULT)
        CHECK(cudaStreamCreateWithFlags(&stream, kind == STREAM_BLOCKING ? cudaStreamDefault
                                                                         : cudaStreamNonBlocking));
    return stream;
}

void stream_close(cudaStream_t stream)
{
    CHECK(cudaStreamSynchronize(stream));
    if (stream)
        CHECK(cudaStreamDestroy(stream));
}
