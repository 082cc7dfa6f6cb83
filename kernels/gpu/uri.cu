/* URI component counting, by the generic syntax of RFC 3986: a thread for each URI. */
#include "kernels/gpu/device.cuh"

struct scanner {
    const char *text;
    uint32_t at, length;
};

__device__ static bool accept(scanner *scan, char wanted)
{
    const bool found = scan->at < scan->length && scan->text[scan->at] == wanted;
    scan->at += found;
    return found;
}

/* Returns whether it moved. */
__device__ static bool skip_until(scanner *scan, const char *stops)
{
    const uint32_t start = scan->at;
    for (; scan->at < scan->length; scan->at++)
        for (const char *stop = stops; *stop; stop++)
            if (scan->text[scan->at] == *stop)
                return scan->at > start;
    return scan->at > start;
}

__device__ static uint32_t count_pieces(scanner *scan, char separator, const char *stops)
{
    uint32_t count = 0;
    do
        count += skip_until(scan, stops);
    while (accept(scan, separator));
    return count;
}

__device__ static void parse_uri(scanner scan, uint32_t *counts)
{
    scanner ahead = scan;
    counts[URI_SCHEME] = skip_until(&ahead, ":/?#") && accept(&ahead, ':');
    if (counts[URI_SCHEME])
        scan = ahead;
    ahead = scan;
    counts[URI_AUTHORITY] = accept(&ahead, '/') && accept(&ahead, '/');
    if (counts[URI_AUTHORITY]) {
        scan = ahead;
        skip_until(&scan, "/?#");
    }
    counts[URI_SEGMENT] = count_pieces(&scan, '/', "/?#");
    counts[URI_PARAMETER] = accept(&scan, '?') ? count_pieces(&scan, '&', "&#") : 0;
    counts[URI_FRAGMENT] = accept(&scan, '#');
}

/* A length is unsigned, so with a `min_length` of 0 an empty URI's last index is 2^32 - 1. */
__global__ void count_components(const char *chars, const uint32_t *offsets, uint32_t rows,
                                 uint32_t min_length, uint32_t *counts)
{
    const uint32_t row = thread_index();
    if (row >= rows)
        return;
    const scanner uri = {chars + offsets[row], 0, offsets[row + 1] - offsets[row]};
    uint32_t *mine = counts + row * URI_COMPONENTS;
    parse_uri(uri, mine);
    mine[URI_FINAL_SLASH] = uri.length >= min_length && uri.text[uri.length - 1] == '/';
}

__global__ void sum_components(const uint32_t *counts, uint32_t size, uint32_t *totals)
{
    if (thread_index() < size && counts[thread_index()])
        atomicAdd(&totals[thread_index() % URI_COMPONENTS], counts[thread_index()]);
}

static void count_rows(const run *run, const strings &uris, uint32_t rows, uint32_t *counts)
{
    cudaStream_t stream = run->stream;
    const uint32_t grid = blocks_for(rows);
    if (run->fault == FAULT_URI_OVERRUN) {
        /* fault: uri-overrun */
        count_components<<<grid, BLOCK, 0, stream>>>(uris.chars, uris.offsets, rows, 0, counts);
    } else {
        count_components<<<grid, BLOCK, 0, stream>>>(uris.chars, uris.offsets, rows, 1, counts);
    }
}

static void clear_totals(const run *run, uint32_t *totals)
{
    const size_t size = URI_COMPONENTS * sizeof *totals;
    if (run->fault == FAULT_FORGOTTEN_STREAM) {
        /* fault: forgotten-stream */
        CHECK(cudaMemsetAsync(totals, 0, size));
    } else {
        CHECK(cudaMemsetAsync(totals, 0, size, run->stream));
    }
}

void gpu_count_uris(const run *run, const strings *uris, uint32_t rows, uint32_t *counts,
                    uint32_t *totals)
{
    cudaStream_t stream = run->stream;
    const uint32_t size = rows * URI_COMPONENTS;
    const strings input = {upload(uris->offsets, rows + 1, stream),
                           upload(uris->chars, uris->offsets[rows], stream)};
    uint32_t *row_counts = device_new<uint32_t>(size, stream);
    uint32_t *sums = device_new<uint32_t>(URI_COMPONENTS, stream);
    CHECK(cudaStreamSynchronize(stream));

    clear_totals(run, sums);
    count_rows(run, input, rows, row_counts);
    sum_components<<<blocks_for(size), BLOCK, 0, stream>>>(row_counts, size, sums);
    CHECK(cudaGetLastError());
    copy(counts, row_counts, size, stream);
    copy(totals, sums, URI_COMPONENTS, stream);

    void *const buffers[] = {input.offsets, input.chars, row_counts, sums};
    for (void *buffer : buffers)
        device_delete(buffer, stream);
    CHECK(cudaStreamSynchronize(stream));
}
