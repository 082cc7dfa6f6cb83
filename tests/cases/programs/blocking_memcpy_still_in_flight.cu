// what: A plain cudaMemcpy from pageable memory returns before its DMA lands, and a non-blocking
// stream reads the destination at once.
// kind: race
// severity: warning
// culprit: upload_input_and_infer
// nvcc:
// expect:
#include "tests/cases/case.h"
#include <vector>
constexpr int N = 1 << 20;

__global__ void read_tail(const float *in, float *out)
{
    *out = in[N - 1];
}

__attribute__((noinline)) void upload_input_and_infer(const std::vector<float> &host, float *in,
                                                      float *out, cudaStream_t session, bool bug)
{
    CHECK(cudaMemcpy(in, host.data(), N * sizeof(float), cudaMemcpyHostToDevice));
    if (!bug)
        CHECK(cudaStreamSynchronize(0)); // "returned" only meant "staged"
    read_tail<<<1, 1, 0, session>>>(in, out);
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t session = new_stream();
    float *in = on_device<float>(N), *out = on_device<float>(1), *result = pinned<float>(1);
    const std::vector<float> host(N, 7.0f);

    // One finished warm-up run, so that module loading does not hide the window.
    CHECK(cudaMemsetAsync(in, 0, N * sizeof(float), session));
    read_tail<<<1, 1, 0, session>>>(in, out);
    CHECK(cudaStreamSynchronize(session));

    upload_input_and_infer(host, in, out, session, bug);
    CHECK(cudaMemcpyAsync(result, out, sizeof(float), cudaMemcpyDeviceToHost, session));
    CHECK(cudaDeviceSynchronize());
    std::printf("got %g, want 7\n", *result);
    return 0;
}
