// what: A stream is destroyed by hand while an object that borrowed it is still in scope, and that
// object's destructor then frees on it.
// kind: invalid-handle
// severity: error
// culprit: finalize_execution_instance
// nvcc:
// expect:
#include "tests/cases/case.h"
#include <csignal>
#include <unistd.h>
constexpr int N = 256;

__global__ void touch(int *v)
{
    v[threadIdx.x] = 1;
}

__attribute__((noinline)) void finalize_execution_instance(int *scratch, cudaStream_t s)
{
    TOLERATE(cudaFreeAsync(scratch, s));
}

struct Instance {
    cudaStream_t stream;
    int *scratch = nullptr;
    explicit Instance(cudaStream_t s) : stream(s)
    {
        CHECK(cudaMallocAsync(&scratch, N * sizeof(int), s));
    }
    ~Instance()
    {
        finalize_execution_instance(scratch, stream);
    }
    void run()
    {
        touch<<<1, N, 0, stream>>>(scratch);
        CHECK(cudaStreamSynchronize(stream));
    }
};

// The driver may dereference the dead handle. Say so, but keep the exit status neutral.
void crashed(int)
{
    _exit(write(2, "SIGSEGV caught\n", 15) < 0);
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    if (bug) {
        Instance instance(s);
        instance.run();
        CHECK(cudaStreamDestroy(s));
        std::signal(SIGSEGV, crashed);
    } else {
        {
            Instance instance(s);
            instance.run();
        }
        CHECK(cudaStreamDestroy(s)); // legal with the free still queued
    }
    TOLERATE(cudaDeviceSynchronize());
    return 0;
}
