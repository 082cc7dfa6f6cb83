// Built with -G, the volatile load below is in a function of its own, so the module is left
// unpatched, as NCCL's is. Only checksums tell which pointer the kernel writes through.
#include "tests/intrusive/scenario.h"

constexpr int N = 256;

struct Buffers {
    int *in, *out;
};

__device__ __noinline__ int load(const volatile int *cell)
{
    return *cell;
}

__global__ void accumulate(Buffers buffers)
{
    buffers.out[threadIdx.x] += load(buffers.in + threadIdx.x) + 1;
}

// The fixed form shares the input, and the faulty one the output.
static void two_streams(bool bug)
{
    int *in = zeroed<int>(N), *other_in = zeroed<int>(N);
    int *out = zeroed<int>(N), *other_out = zeroed<int>(N);
    cudaStream_t first = new_stream(), second = new_stream();
    preload(accumulate);
    for (int step = 0; step < 200; step++) {
        accumulate<<<1, N, 0, first>>>({in, out});
        accumulate<<<1, N, 0, second>>>(bug ? Buffers{other_in, out} : Buffers{in, other_out});
        CHECK(cudaDeviceSynchronize());
    }
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(two_streams)};
    return run_scenario(scenarios, argc, argv);
}
