/* Table concatenation. Uploads go through pinned blocks on a stream of their own, so that one
 * table's kernels overlap the next table's uploads. */
#include "kernels/gpu/device.cuh"
#include "kernels/gpu/staging.cuh"

#include <string.h>

__global__ void append_offsets(const uint32_t *from, uint32_t rows, uint32_t first_row,
                               uint32_t first_char, uint32_t *to)
{
    if (thread_index() <= rows)
        to[first_row + thread_index()] = first_char + from[thread_index()];
}

__global__ void append_validity(const uint32_t *from, uint32_t rows, uint32_t first_row,
                                uint32_t *to)
{
    const uint32_t row = thread_index(), target = first_row + row;
    if (row < rows && from[row / 32] >> row % 32 & 1)
        atomicOr(&to[target / 32], 1U << target % 32);
}

struct builder {
    cudaStream_t compute, uploads;
    cudaEvent_t handover;
    bool recycle_early;
    table output;
    uint32_t rows, chars; /* appended so far */
};

static void upload_block(char *to, const char *from, size_t size, cudaStream_t stream,
                         bool recycle_early)
{
    staging_block *block = staging_acquire();
    char *pinned = block->bytes;
    memcpy(pinned, from, size);
    /* fault: recycled-staging */
    CHECK(cudaMemcpyAsync(to, pinned, size, cudaMemcpyDefault, stream));
    if (!recycle_early)
        CHECK(cudaEventRecord(block->idle, stream));
    staging_release(block);
}

template <class T>
static void stage(T *to, const T *from, size_t count, cudaStream_t stream,
                  bool recycle_early = false)
{
    const size_t size = count * sizeof *to, block = STAGING_BYTES;
    for (size_t done = 0; done < size; done += block)
        upload_block((char *)to + done, (const char *)from + done, min(size - done, block), stream,
                     recycle_early);
}

static void hand_over(const builder &build, cudaStream_t from, cudaStream_t to)
{
    CHECK(cudaEventRecord(build.handover, from));
    CHECK(cudaStreamWaitEvent(to, build.handover));
}

static void append(builder *build, const table &input)
{
    cudaStream_t stream = build->compute;
    const table &output = build->output;
    const uint32_t rows = input.rows, chars = input.strings.offsets[rows];
    uint32_t *offsets = device_new<uint32_t>(rows + 1, build->uploads);
    uint32_t *validity = device_new<uint32_t>(validity_words(rows), build->uploads);
    stage(output.values + build->rows, input.values, rows, build->uploads, build->recycle_early);
    stage(output.strings.chars + build->chars, input.strings.chars, chars, build->uploads);
    stage(offsets, input.strings.offsets, rows + 1, build->uploads);
    stage(validity, input.validity, validity_words(rows), build->uploads);
    hand_over(*build, build->uploads, stream);

    append_offsets<<<blocks_for(rows), BLOCK, 0, stream>>>(offsets, rows, build->rows, build->chars,
                                                           output.strings.offsets);
    append_validity<<<blocks_for(rows), BLOCK, 0, stream>>>(validity, rows, build->rows,
                                                            output.validity);
    CHECK(cudaGetLastError());
    device_delete(offsets, stream);
    device_delete(validity, stream);
    build->rows += rows;
    build->chars += chars;
}

void gpu_concat(const run *run, const table *inputs, uint32_t count, const table *output)
{
    builder build = {};
    build.compute = run->stream;
    build.uploads = stream_open(STREAM_NON_BLOCKING);
    build.recycle_early = run->fault == FAULT_RECYCLED_STAGING;
    CHECK(cudaEventCreateWithFlags(&build.handover, cudaEventDisableTiming));
    build.output = device_table_like(output, build.compute);
    CHECK(cudaMemsetAsync(build.output.validity, 0, validity_words(output->rows) * sizeof(uint32_t),
                          build.compute));
    hand_over(build, build.compute, build.uploads);

    for (uint32_t i = 0; i < count; i++)
        append(&build, inputs[i]);

    copy_table(output, &build.output, build.chars, build.compute);
    delete_table(&build.output, build.compute);
    CHECK(cudaStreamSynchronize(build.compute));
    CHECK(cudaEventDestroy(build.handover));
    stream_close(build.uploads);
}
