/* Loops in which the checker's cost per call shows the most. */
#include "tests/bench/loops.h"
#include "tests/workloads/workload.h"

#include <pthread.h>

constexpr int THREADS = 16;
constexpr int DEPTH = 35;
constexpr int POINTERS = 10;

__global__ void empty()
{
}

__global__ void ten_pointers(const float *, const float *, const float *, const float *,
                             const float *, float *, float *, float *, float *, float *)
{
}

__global__ void scale_and_add(const float *x, const float *y, float *sum)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    sum[i] = 2 * x[i] + y[i];
}

static cudaStream_t main_stream()
{
    static cudaStream_t stream = new_stream();
    return stream;
}

static void copy_nothing(long steps, cudaStream_t stream)
{
    static void *target = on_device(1);
    static void *source = on_device(1);
    for (long step = 0; step < steps; step++)
        CHECK(cudaMemcpyAsync(target, source, 0, cudaMemcpyDeviceToDevice, stream));
}

void zero_byte_copies(long steps)
{
    copy_nothing(steps, main_stream());
}

void default_stream_copies(long steps)
{
    copy_nothing(steps, nullptr);
}

static void launch_empty(long steps, cudaStream_t stream)
{
    for (long step = 0; step < steps; step++)
        empty<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamSynchronize(stream));
}

void empty_launches(long steps)
{
    launch_empty(steps, main_stream());
}

static float *buffers[2 * POINTERS];

/* Every sixth frame is one of two functions, chosen by a bit of `step`, so that the call paths
 * differ near the launch, near main and in between, and come round only after 64 launches. */
template <int LEVEL, bool TWIN> __attribute__((noipa)) static void descend(long step)
{
    if constexpr (LEVEL == 1) {
        float **p = &buffers[step % POINTERS];
        ten_pointers<<<1, 1, 0, main_stream()>>>(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7],
                                                 p[8], p[9]);
    } else if (LEVEL % 6 == 2 && (step >> (LEVEL / 6) & 1)) {
        descend<LEVEL - 1, true>(step);
    } else {
        descend<LEVEL - 1, false>(step);
    }
    asm volatile(""); /* no tail call */
}

void deep_launches(long steps)
{
    for (float *&buffer : buffers)
        if (!buffer)
            buffer = static_cast<float *>(on_device(1024));
    for (long step = 0; step < steps; step++)
        descend<DEPTH, false>(step);
    CHECK(cudaStreamSynchronize(main_stream()));
}

struct launcher {
    pthread_t thread;
    cudaStream_t stream;
    long steps;
};

static void *run_launcher(void *argument)
{
    const launcher *self = static_cast<launcher *>(argument);
    launch_empty(self->steps, self->stream);
    return nullptr;
}

void threaded_launches(long steps)
{
    static launcher launchers[THREADS];
    for (launcher &each : launchers) {
        if (!each.stream)
            each.stream = new_stream();
        each.steps = steps / THREADS;
        CHECK(pthread_create(&each.thread, nullptr, run_launcher, &each));
    }
    for (launcher &each : launchers)
        CHECK(pthread_join(each.thread, nullptr));
}

void large_uploads(long steps)
{
    constexpr size_t BYTES = 256 << 20;
    static void *host = memset(pinned(BYTES), 1, BYTES);
    static void *device = on_device(BYTES);
    for (long step = 0; step < steps; step++) {
        CHECK(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, main_stream()));
        CHECK(cudaStreamSynchronize(main_stream()));
    }
}

/* Faulty on purpose: each memset races with the one before it. */
void racing_memsets(long steps)
{
    constexpr size_t BYTES = 64;
    static void *device = on_device(BYTES);
    static cudaStream_t streams[] = {new_stream(), new_stream()};
    for (long step = 0; step < steps; step++)
        CHECK(cudaMemsetAsync(device, 0, BYTES, streams[step % 2]));
    CHECK(cudaDeviceSynchronize());
}

void streaming_kernels(long steps)
{
    constexpr unsigned ELEMENTS = 16 << 20;
    constexpr unsigned BLOCK = 256;
    static float *x = upload_sample(ELEMENTS, main_stream());
    static float *y = upload_sample(ELEMENTS, main_stream());
    static float *sum = static_cast<float *>(on_device(ELEMENTS * sizeof *sum));
    for (long step = 0; step < steps; step++)
        scale_and_add<<<ELEMENTS / BLOCK, BLOCK, 0, main_stream()>>>(x, y, sum);
    CHECK(cudaStreamSynchronize(main_stream()));
}
