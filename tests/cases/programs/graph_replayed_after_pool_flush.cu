// what: A cached graph is replayed after the scratch pool gave the buffer baked into it back to the
// driver.
// kind: use-after-free
// severity: warning
// culprit: replay_cached_graph
// nvcc:
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

struct Pool {
    int *block = nullptr;
    int flushes = 0;
    int *get()
    {
        return block ? block : (block = on_device<int>(N));
    }
    void flush()
    {
        CHECK(cudaFree(block));
        block = nullptr;
        ++flushes;
    }
};
struct Cached {
    cudaGraphExec_t exec = nullptr;
    int flushes_at_capture = 0;
};

__global__ void quantize(int *scratch)
{
    scratch[threadIdx.x] = 6;
}
__global__ void multiply(const int *scratch, int *out)
{
    out[threadIdx.x] = 7 * scratch[threadIdx.x];
}

__attribute__((noinline)) void replay_cached_graph(Cached &c, Pool &pool, int *out, cudaStream_t s,
                                                   bool bug)
{
    if (!c.exec || (!bug && c.flushes_at_capture != pool.flushes)) { // fix: recapture when stale
        if (c.exec)
            CHECK(cudaGraphExecDestroy(c.exec));
        int *scratch = pool.get();
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
        quantize<<<1, N, 0, s>>>(scratch);
        multiply<<<1, N, 0, s>>>(scratch, out);
        CHECK(cudaStreamEndCapture(s, &graph));
        CHECK(cudaGraphInstantiate(&c.exec, graph));
        CHECK(cudaGraphDestroy(graph));
        c.flushes_at_capture = pool.flushes;
    }
    TOLERATE(cudaGraphLaunch(c.exec, s));
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    int *out = on_device<int>(N),
        *result = pinned<int>(1); // a small neighbour keeps the page mapped
    *result = 0;
    Pool pool;
    Cached cached;

    replay_cached_graph(cached, pool, out, s, bug);
    CHECK(cudaStreamSynchronize(s));
    pool.flush();
    replay_cached_graph(cached, pool, out, s, bug);
    TOLERATE(cudaMemcpyAsync(result, out, sizeof(int), cudaMemcpyDeviceToHost, s));
    TOLERATE(cudaStreamSynchronize(s));
    std::printf("got %d, want 42\n", *result);
    return 0;
}
