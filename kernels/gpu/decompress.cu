/* Batched decompression: lays the chunks out on the device and calls the codec library. */
#include "kernels/codec/codec.h"
#include "kernels/gpu/device.cuh"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef decltype(&codec_decompress) codec_function;

/* The library's three builds lie beside the program. It stays loaded. */
static codec_function load_codec(enum fault fault)
{
    const char *name = fault == FAULT_FOREIGN_LIBRARY ? "libcodec-foreign.so"
                       : fault == FAULT_CODEC_CRASH   ? "libcodec-stripped.so"
                                                      : "libcodec.so";
    char folder[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        fail("cannot find this program's folder");
    *strrchr(folder, '/') = '\0';
    snprintf(path, sizeof path, "%s/%s", folder, name);
    void *library = dlopen(path, RTLD_NOW);
    void *function = library ? dlsym(library, "codec_decompress") : NULL;
    if (!function)
        fail("%s", dlerror());
    return (codec_function)function;
}

static void decode(const run *run, const codec_chunk *batch, uint32_t count, bool *corrupt)
{
    /* fault: codec-crash */
    CHECK(load_codec(run->fault)(batch, count, corrupt, run->stream));
}

void gpu_decompress(const run *run, chunk *chunks, uint32_t count)
{
    cudaStream_t stream = run->stream;
    codec_chunk *layout = (codec_chunk *)allocate(count, sizeof *layout);
    for (uint32_t i = 0; i < count; i++) {
        const bool no_output = run->fault == FAULT_CODEC_CRASH && i == count - 1;
        layout[i] = {upload(chunks[i].packed, chunks[i].packed_size, stream),
                     device_new<uint8_t>(no_output ? 0 : chunks[i].plain_size, stream),
                     chunks[i].packed_size, chunks[i].plain_size};
    }
    codec_chunk *batch = upload(layout, count, stream);
    bool *corrupt = device_new<bool>(count, stream);

    decode(run, batch, count, corrupt);

    for (uint32_t i = 0; i < count; i++) {
        copy(&chunks[i].corrupt, corrupt + i, 1, stream);
        copy(chunks[i].plain, layout[i].output, chunks[i].plain_size, stream);
        device_delete((void *)layout[i].input, stream);
        device_delete(layout[i].output, stream);
    }
    device_delete(batch, stream);
    device_delete(corrupt, stream);
    CHECK(cudaStreamSynchronize(stream));
    free(layout);
}
