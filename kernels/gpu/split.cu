/* Contiguous split: each part of a table is packed into one buffer, ready to be sent. */
#include "kernels/gpu/device.cuh"

__global__ void copy_chars(const char *from, uint32_t first, uint32_t count, char *to)
{
    if (thread_index() < count)
        to[thread_index()] = from[first + thread_index()];
}

__global__ void rebase_offsets(const uint32_t *from, uint32_t first, uint32_t rows, uint32_t *to)
{
    if (thread_index() <= rows)
        to[thread_index()] = from[first + thread_index()] - from[first];
}

/* A thread for each row; each warp votes one word together. */
__global__ void shift_validity(const uint32_t *from, uint32_t first, uint32_t rows, uint32_t *to)
{
    const uint32_t row = thread_index(), source = first + row;
    const uint32_t word = __ballot_sync(~0U, row < rows && from[source / 32] >> source % 32 & 1);
    if (row < rows && row % 32 == 0)
        to[row / 32] = word;
}

struct part {
    uint32_t first_row, rows, first_char, chars;
    size_t chars_at, validity_at, offsets_at, size; /* in the buffer; the values come first */
};

static size_t padded(size_t size)
{
    return (size + 63) / 64 * 64;
}

static part plan_part(const table *input, uint32_t first_row, uint32_t end_row)
{
    part part;
    part.first_row = first_row;
    part.rows = end_row - first_row;
    part.first_char = input->strings.offsets[first_row];
    part.chars = input->strings.offsets[end_row] - part.first_char;
    part.chars_at = padded(part.rows * sizeof(int64_t));
    part.validity_at = part.chars_at + padded(part.chars);
    part.offsets_at = part.validity_at + padded(validity_words(part.rows) * sizeof(uint32_t));
    part.size = part.offsets_at + padded((part.rows + 1) * sizeof(uint32_t));
    return part;
}

static table view_part(const part &part, char *buffer)
{
    return {part.rows,
            (int64_t *)buffer,
            (uint32_t *)(buffer + part.validity_at),
            {(uint32_t *)(buffer + part.offsets_at), buffer + part.chars_at}};
}

static void pack_chars(const run *run, const char *from, uint32_t first, uint32_t count, char *to)
{
    cudaStream_t stream = run->stream;
    const uint32_t grid = blocks_for(count);
    if (run->fault == FAULT_EMPTY_STRINGS) {
        /* fault: empty-strings */
        copy_chars<<<grid, BLOCK, 0, stream>>>(from, first, count + 1, to);
    } else if (count) {
        copy_chars<<<grid, BLOCK, 0, stream>>>(from, first, count, to);
    }
}

static void pack_part(const run *run, const table &from, const part &part, char *buffer)
{
    cudaStream_t stream = run->stream;
    const table to = view_part(part, buffer);
    const uint32_t grid = blocks_for(part.rows);
    CHECK(cudaMemsetAsync(buffer, 0, part.size, stream));
    copy(to.values, from.values + part.first_row, part.rows, stream);
    pack_chars(run, from.strings.chars, part.first_char, part.chars, to.strings.chars);
    rebase_offsets<<<grid, BLOCK, 0, stream>>>(from.strings.offsets, part.first_row, part.rows,
                                               to.strings.offsets);
    shift_validity<<<grid, BLOCK, 0, stream>>>(from.validity, part.first_row, part.rows,
                                               to.validity);
    CHECK(cudaGetLastError());
}

static void send_part(const run *run, char *host, const char *device, size_t size)
{
    if (run->fault == FAULT_BLOCKING_COPY) {
        CHECK(cudaStreamSynchronize(run->stream));
        /* fault: blocking-copy */
        CHECK(cudaMemcpy(host, device, size, cudaMemcpyDeviceToHost));
    } else {
        copy(host, device, size, run->stream);
    }
}

void gpu_split(const run *run, const table *input, const uint32_t *bounds, uint32_t count,
               packed_table *parts)
{
    cudaStream_t stream = run->stream;
    const table whole = device_table_like(input, stream);
    copy_table(&whole, input, input->strings.offsets[input->rows], stream);
    for (uint32_t i = 0; i < count; i++) {
        const part part = plan_part(input, bounds[i], bounds[i + 1]);
        char *device = device_new<char>(part.size, stream);
        char *host = (char *)allocate(part.size, 1);
        pack_part(run, whole, part, device);
        send_part(run, host, device, part.size);
        device_delete(device, stream);
        parts[i] = {view_part(part, host), host};
    }
    delete_table(&whole, stream);
    CHECK(cudaStreamSynchronize(stream));
}
