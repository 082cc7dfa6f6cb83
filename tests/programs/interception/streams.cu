// Uses streams as its arguments say, one step after another: CALL:STREAM, or a step's bare name.
// STREAM is zero, legacy, per-thread, created or other. Built for each default stream, and linked
// with a library built for the legacy one.
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "streamsan.h"

#define STEP extern "C" __attribute__((noinline)) void

extern "C" cudaError_t library_clear(void *memory, cudaStream_t stream);

static int *memory;
static cudaStream_t created, other;

static void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "streams: %s\n", cudaGetErrorName(result));
        exit(3);
    }
}

__global__ void idle(int, float)
{
}

__global__ void use(int *)
{
}

STEP step_share(cudaStream_t)
{
    use<<<1, 1, 0, created>>>(memory);
    use<<<1, 1, 0, other>>>(memory);
}

STEP step_copy(cudaStream_t stream)
{
    check(cudaMemcpyAsync(memory, memory + 1, sizeof(int), cudaMemcpyDeviceToDevice, stream));
}

STEP step_launch(cudaStream_t stream)
{
    idle<<<1, 1, 0, stream>>>(1, 2);
    check(cudaGetLastError());
}

STEP step_launch_config(cudaStream_t stream)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = config.blockDim = dim3(1);
    config.stream = stream;
    check(cudaLaunchKernelEx(&config, idle, 1, 2.0F));
}

STEP step_blocking_memset(cudaStream_t)
{
    check(cudaMemset(memory, 0, sizeof(int)));
}

STEP step_peer_copy(cudaStream_t stream)
{
    check(cudaMemcpyPeerAsync(memory, 0, memory + 1, 0, sizeof(int), stream));
}

STEP step_wait(cudaStream_t stream)
{
    check(cudaStreamSynchronize(stream));
}

STEP step_queries(cudaStream_t stream)
{
    unsigned flags;
    cudaStreamCaptureStatus status;
    check(cudaStreamQuery(stream));
    check(cudaStreamGetFlags(stream, &flags));
    check(cudaStreamIsCapturing(stream, &status));
}

STEP step_library(cudaStream_t stream)
{
    check(library_clear(memory, stream));
}

STEP step_copy_1000(cudaStream_t stream)
{
    for (volatile int i = 0; i < 1000; i = i + 1)
        step_copy(stream);
}

static void *copy_on_thread(void *stream)
{
    step_copy(static_cast<cudaStream_t>(stream));
    return nullptr;
}

STEP step_copy_on_thread(cudaStream_t stream)
{
    pthread_t thread;
    pthread_create(&thread, nullptr, copy_on_thread, stream);
    pthread_join(thread, nullptr);
}

static const struct {
    const char *name;
    void (*run)(cudaStream_t);
} steps[] = {
    {"copy", step_copy},
    {"launch", step_launch},
    {"launch-config", step_launch_config},
    {"blocking-memset", step_blocking_memset},
    {"peer-copy", step_peer_copy},
    {"share", step_share},
    {"wait", step_wait},
    {"queries", step_queries},
    {"library", step_library},
    {"copy-1000", step_copy_1000},
    {"copy-on-thread", step_copy_on_thread},
    {"push", [](cudaStream_t stream) { streamsan_expect_push(stream); }},
    {"pop", [](cudaStream_t) { streamsan_expect_pop(); }},
    {"ignore", [](cudaStream_t) { streamsan_ignore_begin(); }},
    {"heed", [](cudaStream_t) { streamsan_ignore_end(); }},
    {"count", [](cudaStream_t) { printf("errors %zu\n", streamsan_error_count()); }},
    {"fail", [](cudaStream_t) { exit(5); }},
    {"quit", [](cudaStream_t) { _exit(0); }},
};

static cudaStream_t stream_named(const char *name)
{
    if (!name || strcmp(name, "zero") == 0)
        return nullptr;
    if (strcmp(name, "legacy") == 0)
        return cudaStreamLegacy;
    if (strcmp(name, "per-thread") == 0)
        return cudaStreamPerThread;
    return strcmp(name, "other") == 0 ? other : created;
}

static bool run_step(char *argument)
{
    const char *name = strtok(argument, ":");
    cudaStream_t stream = stream_named(strtok(nullptr, ":"));
    for (const auto &step : steps) {
        if (strcmp(step.name, name) == 0) {
            step.run(stream);
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    check(cudaMalloc(&memory, 2 * sizeof(int)));
    check(cudaStreamCreate(&created));
    check(cudaStreamCreate(&other));
    for (int i = 1; i < argc; i++) {
        if (!run_step(argv[i]))
            return 64;
        check(cudaDeviceSynchronize()); // so that no two steps race
    }
    puts("done");
    return 0;
}
