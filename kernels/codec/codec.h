/* A small shared library that decompresses batches of raw Snappy blocks. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

struct codec_chunk {
    const uint8_t *input;
    uint8_t *output;
    uint32_t input_size, output_size;
};

/* Every pointer is the device's. corrupt[i] is set unless chunk i decodes to exactly its size. */
extern "C" __attribute__((visibility("default"))) cudaError_t
codec_decompress(const codec_chunk *chunks, uint32_t count, bool *corrupt, cudaStream_t stream);
