// what: A concatenation reads its inputs through a table in device memory; each input is then freed
// on its own stream, which never waited for it.
// kind: use-after-free|race
// severity: none
// culprit: concatenate_and_drop
#include "tests/cases/case.h"
#include <cstdint>
#include <vector>
constexpr int ROWS = 1024, PARTS = 2;

struct Column {
    int *data;
    int size;
    cudaStream_t stream;
};
struct ColumnView {
    const int *data;
    int size;
};

__global__ void fill(int *out, int value)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}
__global__ void gather_parts(const ColumnView *parts, int *out)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = i;
    while (row >= parts->size)
        row -= parts++->size;
    out[i] = parts->data[row];
}

Column read_column(int value, cudaStream_t stream)
{
    Column c{nullptr, ROWS, stream};
    CHECK(cudaMallocAsync(&c.data, ROWS * sizeof(int), stream));
    fill<<<ROWS / 256, 256, 0, stream>>>(c.data, value);
    return c;
}

void follow(cudaStream_t later, cudaStream_t earlier)
{
    cudaEvent_t event = new_event();
    CHECK(cudaEventRecord(event, earlier));
    CHECK(cudaStreamWaitEvent(later, event));
    CHECK(cudaEventDestroy(event));
}

__attribute__((noinline)) Column concatenate_and_drop(std::vector<Column> inputs,
                                                      cudaStream_t stream, bool bug)
{
    std::vector<ColumnView> views;
    for (const Column &c : inputs) {
        follow(stream, c.stream);
        views.push_back({c.data, c.size});
    }
    Column out{nullptr, PARTS * ROWS, stream};
    ColumnView *table;
    CHECK(cudaMallocAsync(&out.data, out.size * sizeof(int), stream));
    CHECK(cudaMallocAsync(&table, PARTS * sizeof(ColumnView), stream));
    CHECK(cudaMemcpyAsync(table, views.data(), PARTS * sizeof(ColumnView), cudaMemcpyHostToDevice,
                          stream));
    backlog<<<1, 1, 0, stream>>>();
    gather_parts<<<out.size / 256, 256, 0, stream>>>(table, out.data);
    CHECK(cudaFreeAsync(table, stream));
    for (const Column &c : inputs) {
        if (!bug)
            follow(c.stream, stream);
        CHECK(cudaFreeAsync(c.data, c.stream));
    }
    return out;
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t left = new_stream(), right = new_stream(), result = new_stream();
    cudaMemPool_t pool; // keep freed pages mapped, so the late read does not fault
    uint64_t keep = UINT64_MAX;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));

    std::vector<Column> outputs;
    for (int batch = 1; batch <= 3; ++batch)
        outputs.push_back(concatenate_and_drop(
            {read_column(batch, left), read_column(batch, right)}, result, bug));
    int wrong = 0;
    for (int batch = 1; batch <= 3; ++batch) {
        int value = 0;
        CHECK(cudaMemcpyAsync(&value, outputs[batch - 1].data, sizeof value, cudaMemcpyDeviceToHost,
                              result));
        CHECK(cudaStreamSynchronize(result));
        wrong += value != batch;
    }
    CHECK(cudaDeviceSynchronize());
    std::printf("wrong batches %d, want 0\n", wrong);
    return 0;
}
