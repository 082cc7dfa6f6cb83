// Races that a kernel's arguments do not show, and correct twins that they would seem to show.
#include "tests/intrusive/scenario.h"

#include <cuda_pipeline.h>

constexpr int N = 1024;

__global__ void fill(int *out)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void fill_indirectly(int *const *out)
{
    (*out)[threadIdx.x] = 1;
}

__global__ void copy(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x];
}

__global__ void copy_through_shared(const int *in, int *out)
{
    __shared__ int staged[N];
    __pipeline_memcpy_async(&staged[threadIdx.x], &in[threadIdx.x], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = staged[threadIdx.x];
}

__global__ void fill_bytes(char *out, size_t first, size_t stride)
{
    out[first + (blockIdx.x * blockDim.x + threadIdx.x) * stride] = 1;
}

__global__ void count(int *counter, bool atomically)
{
    if (atomically)
        atomicAdd(counter, 1);
    else
        *counter += 1;
}

__global__ void copy_texture(cudaTextureObject_t in, int *out)
{
    out[threadIdx.x] = tex1Dfetch<int>(in, threadIdx.x);
}

__global__ void use_heap()
{
    int *scratch = (int *)malloc(sizeof(int));
    if (scratch)
        *(volatile int *)scratch = 1;
    free(scratch);
}

struct Streams {
    cudaStream_t first = new_stream(), second = new_stream();

    void order_unless(bool bug) const
    {
        if (!bug)
            order(first, second);
    }
};

static int *const *stored_pointer(int *pointer)
{
    int **cell = on_device<int *>(1);
    CHECK(cudaMemcpy(cell, &pointer, sizeof pointer, cudaMemcpyHostToDevice));
    CHECK(cudaDeviceSynchronize());
    return cell;
}

static void pointer_in_device_memory(bool bug)
{
    Streams streams;
    int *data = zeroed<int>(N), *out = on_device<int>(N);
    fill_indirectly<<<1, N, 0, streams.first>>>(stored_pointer(data));
    streams.order_unless(bug);
    copy<<<1, N, 0, streams.second>>>(data, out);
}

static void slice_of_output(bool bug)
{
    Streams streams;
    int *data = on_device<int>(64 * N), *out = on_device<int>(N);
    fill<<<64, N, 0, streams.first>>>(data);
    streams.order_unless(bug);
    copy_through_shared<<<1, N, 0, streams.second>>>(data + 37 * N, out);
}

static void download_of_a_slice(bool bug)
{
    Streams streams;
    int *data = on_device<int>(N), *result = pinned<int>(8);
    fill<<<1, N, 0, streams.first>>>(data);
    streams.order_unless(bug);
    CHECK(cudaMemcpyAsync(result, data + 100, 8 * sizeof(int), cudaMemcpyDefault, streams.second));
}

static void interleaved_bytes(bool bug)
{
    Streams streams;
    char *data = on_device<char>(128 * N);
    fill_bytes<<<64, N, 0, streams.first>>>(data, 0, 2);
    fill_bytes<<<64, N, 0, streams.second>>>(data, 1, 2);
    if (bug)
        fill_bytes<<<1, 1, 0, streams.second>>>(data, 77 * N, 1);
}

static void neighbours_in_a_pool(bool bug)
{
    constexpr int SIZE = 1001;
    Streams streams;
    char *pool = on_device<char>(2 * SIZE);
    fill_bytes<<<1, SIZE + bug, 0, streams.first>>>(pool, 0, 1);
    fill_bytes<<<1, SIZE, 0, streams.second>>>(pool, SIZE, 1);
}

static void atomic_updates(bool bug)
{
    Streams streams;
    int *counter = zeroed<int>(1);
    count<<<4, N, 0, streams.first>>>(counter, true);
    count<<<1, 1, 0, streams.second>>>(counter, !bug);
}

static void graph_and_stream(bool bug)
{
    Streams streams;
    int *data = zeroed<int>(N), *out = on_device<int>(N);
    int *const *cell = stored_pointer(data);
    cudaGraphExec_t graph =
        capture(streams.first, [&] { fill_indirectly<<<1, N, 0, streams.first>>>(cell); });
    CHECK(cudaGraphLaunch(graph, streams.first));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGraphLaunch(graph, streams.first));
    CHECK(cudaGraphLaunch(graph, streams.first));
    streams.order_unless(bug);
    copy<<<1, N, 0, streams.second>>>(data, out);
}

static void branches_of_a_graph(bool bug)
{
    Streams streams;
    char *data = on_device<char>(2 * N + 2);
    cudaGraphExec_t graph = capture(streams.first, [&] {
        order(streams.first, streams.second);
        fill_bytes<<<1, N, 0, streams.first>>>(data, 0, 2);
        fill_bytes<<<1, N, 0, streams.second>>>(data, bug ? 2 : 1, 2);
        order(streams.second, streams.first);
    });
    CHECK(cudaGraphLaunch(graph, streams.first));
}

static void after_thousands_of_launches(bool bug)
{
    Streams streams;
    int *data = zeroed<int>(N), *out = on_device<int>(N), *other = on_device<int>(1024 * N);
    int *const *cell = stored_pointer(data);
    for (int i = 0; i < 10000; i++)
        fill<<<1024, N, 0, streams.first>>>(other);
    fill_indirectly<<<1, N, 0, streams.first>>>(cell);
    streams.order_unless(bug);
    copy<<<1, N, 0, streams.second>>>(data, out);
}

static void after_a_reset(bool bug)
{
    slice_of_output(false);
    CHECK(cudaDeviceReset());
    pointer_in_device_memory(bug);
}

static void freed_behind_a_stored_pointer(bool bug)
{
    Streams streams;
    int *data;
    CHECK(cudaMallocAsync(&data, N * sizeof(int), streams.second));
    int *const *cell = stored_pointer(data);
    fill_indirectly<<<1, N, 0, streams.first>>>(cell);
    streams.order_unless(bug);
    CHECK(cudaFreeAsync(data, streams.second));
}

// The rest cannot be covered.

static void texture(bool bug)
{
    Streams streams;
    int *in = zeroed<int>(N), *out = on_device<int>(N), *result = on_device<int>(N);
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {in, cudaCreateChannelDesc<int>(), N * sizeof(int)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t object;
    CHECK(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
    copy_texture<<<1, N, 0, streams.first>>>(object, out);
    streams.order_unless(bug);
    copy<<<1, N, 0, streams.second>>>(out, result);
}

static void device_heap(bool)
{
    Streams streams;
    use_heap<<<1, 1, 0, streams.first>>>();
    use_heap<<<1, 1, 0, streams.second>>>();
}

// One byte in each of more pages than the table holds. What follows must be covered again.
static void table_overflow(bool bug)
{
    constexpr size_t PAGES = 66 * N, PAGE_BYTES = 32768;
    char *sparse = on_device<char>(PAGES * PAGE_BYTES);
    fill_bytes<<<PAGES / N, N>>>(sparse, 0, PAGE_BYTES);
    CHECK(cudaFree(sparse));
    pointer_in_device_memory(bug);
}

// Every third byte: no two neighbouring blocks are alike.
static void ring_overflow(bool bug)
{
    constexpr size_t BLOCKS = 48 * N;
    char *striped = on_device<char>(BLOCKS * N * 3);
    fill_bytes<<<BLOCKS, N>>>(striped, 0, 3);
    CHECK(cudaFree(striped));
    pointer_in_device_memory(bug);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(pointer_in_device_memory),
        SCENARIO(slice_of_output),
        SCENARIO(download_of_a_slice),
        SCENARIO(interleaved_bytes),
        SCENARIO(neighbours_in_a_pool),
        SCENARIO(atomic_updates),
        SCENARIO(graph_and_stream),
        SCENARIO(branches_of_a_graph),
        SCENARIO(after_thousands_of_launches),
        SCENARIO(after_a_reset),
        SCENARIO(freed_behind_a_stored_pointer),
        SCENARIO(texture),
        SCENARIO(device_heap),
        SCENARIO(table_overflow),
        SCENARIO(ring_overflow),
    };
    return run_scenario(scenarios, argc, argv);
}
