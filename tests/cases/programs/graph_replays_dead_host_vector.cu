// what: An upload from a local std::vector is captured into a graph, so every replay reads host
// memory that has been freed.
// kind: host-buffer
// severity: warning
// thorough: warning
// culprit: enqueue_strided_gather
// nvcc:
// expect:
#include "tests/cases/case.h"
#include <vector>
constexpr int RANK = 8;

struct Strides {
    int v[RANK];
};
// The strides are only copied out, never used as indices, so garbage cannot fault.
__global__ void gather_indirect(const int *strides, int *out)
{
    out[threadIdx.x] = strides[threadIdx.x];
}
__global__ void gather_by_value(Strides strides, int *out)
{
    out[threadIdx.x] = strides.v[threadIdx.x];
}

__attribute__((noinline)) void enqueue_strided_gather(int *scratch, int *out, cudaStream_t s,
                                                      bool bug)
{
    if (bug) {
        std::vector<int> strides(RANK, 64);
        CHECK(cudaMemcpyAsync(scratch, strides.data(), RANK * sizeof(int), cudaMemcpyHostToDevice,
                              s));
        gather_indirect<<<1, RANK, 0, s>>>(scratch, out);
    } else {
        Strides strides;
        for (int &x : strides.v)
            x = 64;
        gather_by_value<<<1, RANK, 0, s>>>(strides, out); // the graph keeps its own copy
    }
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    int *scratch = on_device<int>(RANK), *out = on_device<int>(RANK), *result = pinned<int>(1);
    cudaGraph_t graph;
    cudaGraphExec_t exec;

    CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    enqueue_strided_gather(scratch, out, s, bug);
    CHECK(cudaStreamEndCapture(s, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));

    CHECK(cudaGraphLaunch(exec, s));
    CHECK(cudaMemcpyAsync(result, out, sizeof(int), cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    std::printf("got %d, want 64\n", *result);
    return 0;
}
