/* Group-by quantiles: a counting sort by key, a rank sort in each group, then interpolation. */
#include "kernels/gpu/device.cuh"

#include <math_constants.h>

__global__ void count_groups(const uint32_t *keys, uint32_t rows, uint32_t *sizes)
{
    if (thread_index() < rows)
        atomicAdd(&sizes[keys[thread_index()]], 1);
}

/* One thread is enough: there are few groups. */
__global__ void find_starts(const uint32_t *sizes, uint32_t groups, uint32_t *starts)
{
    starts[0] = 0;
    for (uint32_t group = 0; group < groups; group++)
        starts[group + 1] = starts[group] + sizes[group];
}

/* Counts `sizes` down to 0. */
__global__ void gather_groups(const uint32_t *keys, const double *values, uint32_t rows,
                              const uint32_t *starts, uint32_t *sizes, double *grouped)
{
    const uint32_t row = thread_index();
    if (row < rows)
        grouped[starts[keys[row]] + atomicSub(&sizes[keys[row]], 1) - 1] = values[row];
}

/* A block for each group. A value's place is the number of values that sort before it. */
__global__ void sort_groups(const double *grouped, const uint32_t *starts, double *sorted)
{
    const uint32_t first = starts[blockIdx.x], end = starts[blockIdx.x + 1];
    for (uint32_t mine = first + threadIdx.x; mine < end; mine += blockDim.x) {
        const double value = grouped[mine];
        uint32_t place = first;
        for (uint32_t other = first; other < end; other++)
            place += grouped[other] < value || (grouped[other] == value && other < mine);
        sorted[place] = value;
    }
}

__global__ void interpolate_quantiles(const double *sorted, const uint32_t *starts,
                                      double *quantiles)
{
    const uint32_t first = starts[blockIdx.x], size = starts[blockIdx.x + 1] - first;
    double quantile = CUDART_NAN;
    if (size) {
        const double rank = (size - 1.0) * threadIdx.x / (QUANTILES - 1);
        const uint32_t below = first + (uint32_t)rank, above = min(below + 1, first + size - 1);
        quantile = sorted[below] + (rank - floor(rank)) * (sorted[above] - sorted[below]);
    }
    quantiles[thread_index()] = quantile;
}

static void read_quantiles(const run *run, double *host, const double *device, size_t count)
{
    const size_t size = count * sizeof *host;
    if (run->fault == FAULT_BLOCKING_READ) {
        /* fault: blocking-read */
        CHECK(cudaMemcpy(host, device, size, cudaMemcpyDeviceToHost));
    } else {
        copy(host, device, count, run->stream);
    }
}

void gpu_quantiles(const run *run, const grouped_values *input, double *quantiles)
{
    cudaStream_t stream = run->stream;
    const uint32_t rows = input->rows, groups = input->groups;
    uint32_t *keys = upload(input->keys, rows, stream);
    double *values = upload(input->values, rows, stream);
    uint32_t *sizes = device_new<uint32_t>(groups, stream);
    uint32_t *starts = device_new<uint32_t>(groups + 1, stream);
    double *grouped = device_new<double>(rows, stream);
    double *results = device_new<double>(groups * QUANTILES, stream);
    CHECK(cudaMemsetAsync(sizes, 0, groups * sizeof *sizes, stream));
    CHECK(cudaStreamSynchronize(stream)); /* from here on, only kernels are pending */

    count_groups<<<blocks_for(rows), BLOCK, 0, stream>>>(keys, rows, sizes);
    find_starts<<<1, 1, 0, stream>>>(sizes, groups, starts);
    gather_groups<<<blocks_for(rows), BLOCK, 0, stream>>>(keys, values, rows, starts, sizes,
                                                          grouped);
    sort_groups<<<groups, BLOCK, 0, stream>>>(grouped, starts, values);
    interpolate_quantiles<<<groups, QUANTILES, 0, stream>>>(values, starts, results);
    CHECK(cudaGetLastError());
    read_quantiles(run, quantiles, results, groups * QUANTILES);

    void *const buffers[] = {keys, values, sizes, starts, grouped, results};
    for (void *buffer : buffers)
        device_delete(buffer, stream);
    CHECK(cudaStreamSynchronize(stream));
}
