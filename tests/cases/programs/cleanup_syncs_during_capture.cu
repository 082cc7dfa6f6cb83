// what: End-of-run cleanup synchronizes the stream while that stream is still being captured.
// kind: capture
// severity: error
// culprit: cleanup_stream_after_run
// nvcc:
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

__global__ void layer(int *v)
{
    v[threadIdx.x] += 1;
}

__attribute__((noinline)) void cleanup_stream_after_run(cudaStream_t s)
{
    TOLERATE(cudaStreamSynchronize(s));
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    int *v = on_device<int>(N), *result = pinned<int>(1);
    CHECK(cudaMemsetAsync(v, 0, N * sizeof(int), s));
    layer<<<1, N, 0, s>>>(v); // an eager run first, where the same cleanup is harmless
    cleanup_stream_after_run(s);

    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    layer<<<1, N, 0, s>>>(v);
    if (bug)
        cleanup_stream_after_run(s);
    const bool captured = TOLERATE(cudaStreamEndCapture(s, &graph)); // only a follow-on error
    if (!bug)
        cleanup_stream_after_run(s);

    if (captured) {
        cudaGraphExec_t exec;
        CHECK(cudaGraphInstantiate(&exec, graph));
        CHECK(cudaGraphLaunch(exec, s));
    }
    CHECK(cudaMemcpyAsync(result, v, sizeof(int), cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    std::printf("got %d, want 2\n", *result);
    return 0;
}
