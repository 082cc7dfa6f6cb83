// what: A capture forks to a side stream and joins again while unrelated eager work goes on, and
// the graph is replayed on a third stream with its pinned input changed between replays.
// nvcc:
// verifies: kernel results
#include "tests/cases/case.h"
constexpr int N = 256;

__global__ void scale(const int *in, int *out, int k)
{
    out[threadIdx.x] = k * in[threadIdx.x];
}
__global__ void merge(int *left, const int *right)
{
    left[threadIdx.x] += right[threadIdx.x];
}

int main()
{
    cudaStream_t origin = new_stream(), side = new_stream(), replay = new_stream(),
                 other = new_stream();
    cudaEvent_t forked = new_event(), joined = new_event();
    int *in = on_device<int>(N), *left = on_device<int>(N), *right = on_device<int>(N);
    int *unrelated = on_device<int>(N), *input = pinned<int>(N), *output = pinned<int>(N);
    cudaGraph_t graph;
    cudaGraphExec_t exec;

    CHECK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemcpyAsync(in, input, N * sizeof(int), cudaMemcpyHostToDevice, origin));
    CHECK(cudaEventRecord(forked, origin));
    CHECK(cudaStreamWaitEvent(side, forked));
    scale<<<1, N, 0, origin>>>(in, left, 2);
    scale<<<1, N, 0, side>>>(in, right, 3);
    CHECK(cudaMemsetAsync(unrelated, 0, N * sizeof(int), other)); // deliberately not in the graph
    CHECK(cudaEventRecord(joined, side));
    CHECK(cudaStreamWaitEvent(origin, joined));
    merge<<<1, N, 0, origin>>>(left, right);
    CHECK(cudaMemcpyAsync(output, left, N * sizeof(int), cudaMemcpyDeviceToHost, origin));
    CHECK(cudaStreamEndCapture(origin, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphDestroy(graph));

    int wrong = 0;
    for (int x = 1; x <= 3; ++x) {
        for (int i = 0; i < N; ++i)
            input[i] = x; // the captured copy is not in flight
        CHECK(cudaGraphLaunch(exec, replay));
        CHECK(cudaStreamSynchronize(replay)); // the capture streams are never synchronized
        wrong += output[N - 1] != 5 * x;
    }
    CHECK(cudaStreamSynchronize(other));
    CHECK(cudaGraphExecDestroy(exec));
    return wrong ? 1 : 0;
}
