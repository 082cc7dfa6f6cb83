/* A warp for each chunk: all its lanes parse each element, and share the copying. */
#include "kernels/codec/codec.h"

enum { WARP = 32 };
enum { LITERAL, NEAR_COPY, COPY, FAR_COPY }; /* a tag's two low bits */

struct reader {
    const uint8_t *bytes;
    uint32_t left;
    bool overrun;
};

__device__ static uint32_t read_little_endian(reader *in, uint32_t size)
{
    if (size > in->left) {
        in->overrun = true;
        return 0;
    }
    uint32_t value = 0;
    for (uint32_t i = 0; i < size; i++)
        value |= (uint32_t)in->bytes[i] << 8 * i;
    in->bytes += size;
    in->left -= size;
    return value;
}

__device__ static uint32_t read_varint(reader *in)
{
    uint32_t value = 0, byte = 0x80;
    for (uint32_t shift = 0; shift < 32 && byte & 0x80; shift += 7) {
        byte = read_little_endian(in, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/* These two return the bytes written at `out`, or 0 if the element is corrupt. */
__device__ static uint32_t decode_literal(reader *in, uint32_t tag, uint8_t *out, uint32_t room)
{
    const uint32_t code = tag >> 2;
    const uint32_t length = 1 + (code < 60 ? code : read_little_endian(in, code - 59));
    if (in->overrun || length > in->left || length > room)
        return 0;
    for (uint32_t i = threadIdx.x; i < length; i += WARP)
        out[i] = in->bytes[i];
    in->bytes += length;
    in->left -= length;
    return length;
}

__device__ static uint32_t decode_copy(reader *in, uint32_t tag, uint8_t *out, uint32_t room,
                                       uint32_t written)
{
    const bool near = (tag & 3) == NEAR_COPY;
    const uint32_t length = near ? 4 + (tag >> 2 & 7) : 1 + (tag >> 2);
    const uint32_t distance = near ? tag >> 5 << 8 | read_little_endian(in, 1)
                                   : read_little_endian(in, (tag & 3) == COPY ? 2 : 4);
    if (in->overrun || !distance || distance > written || length > room)
        return 0;
    /* A copy longer than its distance repeats its start, so no lane reads what another writes. */
    const uint8_t *from = out - distance;
    for (uint32_t i = threadIdx.x; i < length; i += WARP)
        out[i] = from[i % distance];
    return length;
}

__global__ void decode_chunks(const codec_chunk *chunks, bool *corrupt)
{
    const codec_chunk chunk = chunks[blockIdx.x];
    reader in = {chunk.input, chunk.input_size, false};
    bool valid = read_varint(&in) == chunk.output_size && !in.overrun;
    uint32_t written = 0;
    while (valid && in.left) {
        const uint32_t tag = read_little_endian(&in, 1), room = chunk.output_size - written;
        uint8_t *out = chunk.output + written;
        const uint32_t length = (tag & 3) == LITERAL ? decode_literal(&in, tag, out, room)
                                                     : decode_copy(&in, tag, out, room, written);
        valid = length;
        written += length;
        __syncwarp();
    }
    if (threadIdx.x == 0)
        corrupt[blockIdx.x] = !valid || written != chunk.output_size;
}

cudaError_t codec_decompress(const codec_chunk *chunks, uint32_t count, bool *corrupt,
                             cudaStream_t stream)
{
    /* fault: foreign-library */
    decode_chunks<<<count, WARP, 0, stream>>>(chunks, corrupt);
    return cudaGetLastError();
}
