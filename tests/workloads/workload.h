/* What the C and CUDA workloads share. A workload is correct when run with no argument. An argument
 * plants a fault, and the checker must then point to each line below a comment that names it. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* CUDA and all its libraries use 0 for success. */
#define CHECK(call) check_status((int)(call), #call)

static inline void check_status(int status, const char *call)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s failed with status %d\n", call, status);
    exit(1);
}

static inline bool wants_wrong_stream(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && strcmp(argv[1], "wrong-stream") != 0)) {
        fprintf(stderr, "usage: %s [wrong-stream]\n", argv[0]);
        exit(2);
    }
    return argc == 2;
}

static inline cudaStream_t new_stream(void)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static inline void *on_device(size_t bytes)
{
    void *memory;
    CHECK(cudaMalloc(&memory, bytes));
    return memory;
}

static inline void *pinned(size_t bytes)
{
    void *memory;
    CHECK(cudaMallocHost(&memory, bytes));
    return memory;
}

/* Device memory holding the same scattered values, from 0 to 1, on every run. */
static inline float *upload_sample(size_t count, cudaStream_t stream)
{
    float *host = (float *)pinned(count * sizeof *host);
    for (size_t i = 0; i < count; i++)
        host[i] = (float)(i * i * 7919 % 1009) / 1009;
    float *device = (float *)on_device(count * sizeof *device);
    CHECK(cudaMemcpyAsync(device, host, count * sizeof *host, cudaMemcpyHostToDevice, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaFreeHost(host));
    return device;
}

/* Prints a digest of device memory, so that two runs compare bit for bit. */
static inline void show(const char *label, const void *device, size_t bytes, cudaStream_t stream)
{
    unsigned char *host = (unsigned char *)pinned(bytes);
    CHECK(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    uint32_t digest = 0;
    for (size_t i = 0; i < bytes; i++)
        digest = digest * 31 + host[i];
    printf("%s %08x\n", label, digest);
    CHECK(cudaFreeHost(host));
}
