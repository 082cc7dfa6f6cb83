// what: The first stream to need a shared table uploads it but never records the ready event, which
// then looks complete to every other stream.
// kind: race
// severity: warning
// culprit: reconstruct_with_conditions
// nvcc:
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

struct Conditions {
    int *host, *device;
    cudaEvent_t ready;
    bool upload_started;
};

__global__ void calibrate(const int *table, int *out)
{
    out[threadIdx.x] = table[threadIdx.x] + 1;
}

__attribute__((noinline)) void reconstruct_with_conditions(Conditions &c, int *out, cudaStream_t s,
                                                           bool bug)
{
    if (!c.upload_started) {
        c.upload_started = true;
        CHECK(cudaMemcpyAsync(c.device, c.host, N * sizeof(int), cudaMemcpyHostToDevice, s));
        if (!bug)
            CHECK(cudaEventRecord(c.ready, s));
    } else if (cudaEventQuery(c.ready) != cudaSuccess) { // an unrecorded event answers "success"
        (void)cudaGetLastError();
        CHECK(cudaStreamWaitEvent(s, c.ready));
    }
    calibrate<<<1, N, 0, s>>>(c.device, out);
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t first = new_stream(), second = new_stream();
    Conditions c{pinned<int>(N), on_device<int>(N), new_event(), false};
    int *out1 = on_device<int>(N), *out2 = on_device<int>(N), *result = pinned<int>(1);
    for (int i = 0; i < N; ++i)
        c.host[i] = 41;

    backlog<<<1, 1, 0, first>>>();
    reconstruct_with_conditions(c, out1, first, bug);
    reconstruct_with_conditions(c, out2, second, bug);
    CHECK(cudaMemcpyAsync(result, out2, sizeof(int), cudaMemcpyDeviceToHost, second));
    CHECK(cudaDeviceSynchronize());
    std::printf("got %d, want 42\n", *result);
    return 0;
}
