// what: Each scheduler step reads a pinned counter that the previous step's async download may not
// have written yet.
// kind: host-access
// severity: none
// thorough: warning
// culprit: run_decode_step
// nvcc:
// expect:
#include "tests/cases/case.h"

struct Runner {
    cudaStream_t stream;
    cudaEvent_t downloaded;
    int *device_count, *host_count;
};

__global__ void count_accepted(int *count, int step)
{
    *count = 10 + step;
}

// Returns the count produced by the step before this one.
__attribute__((noinline)) int run_decode_step(Runner &r, int step, bool bug)
{
    int previous = 0;
    if (step > 0) {
        if (!bug)
            CHECK(cudaEventSynchronize(r.downloaded));
        previous = *static_cast<volatile int *>(r.host_count); // a plain CPU load, no CUDA call
    }
    count_accepted<<<1, 1, 0, r.stream>>>(r.device_count, step);
    backlog<<<1, 1, 0, r.stream>>>();
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpyAsync(r.host_count, r.device_count, sizeof(int), cudaMemcpyDeviceToHost,
                          r.stream));
    if (!bug)
        CHECK(cudaEventRecord(r.downloaded, r.stream));
    return previous;
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    Runner r{new_stream(), new_event(), on_device<int>(1), pinned<int>(1)};
    *r.host_count = -1;

    run_decode_step(r, 0, bug);
    const int seen = run_decode_step(r, 1, bug);
    CHECK(cudaStreamSynchronize(r.stream));
    std::printf("got %d, want 10\n", seen);
    return 0;
}
