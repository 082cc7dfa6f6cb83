// what: During capture of a non-blocking stream one kernel is launched without a stream, so it runs
// at once, is missing from the graph, and no call fails.
// kind: capture
// severity: warning
// thorough: warning
// culprit: launch_attention_extension
// nvcc:
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

__global__ void embed(int *x)
{
    x[threadIdx.x] = 5;
}
__global__ void attention(const int *x, int *y)
{
    y[threadIdx.x] = 2 * x[threadIdx.x];
}
__global__ void head(const int *y, int *out)
{
    out[threadIdx.x] = y[threadIdx.x] + 1;
}

__attribute__((noinline)) void launch_attention_extension(const int *x, int *y,
                                                          cudaStream_t current, bool bug)
{
    if (bug)
        attention<<<1, N>>>(x, y);
    else
        attention<<<1, N, 0, current>>>(x, y);
    TOLERATE(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    int *x = on_device<int>(N), *y = on_device<int>(N), *out = on_device<int>(N);
    int *result = pinned<int>(1);
    CHECK(cudaMemsetAsync(x, 0, N * sizeof(int), s));
    CHECK(cudaStreamSynchronize(s));

    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    embed<<<1, N, 0, s>>>(x);
    launch_attention_extension(x, y, s, bug);
    head<<<1, N, 0, s>>>(y, out);
    if (!TOLERATE(cudaStreamEndCapture(s, &graph)))
        return 0;
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaDeviceSynchronize()); // so the stray kernel is not also a race

    CHECK(cudaGraphLaunch(exec, s));
    CHECK(cudaMemcpyAsync(result, out, sizeof(int), cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    std::printf("got %d, want 11\n", *result);
    return 0;
}
