// what: Two execution instances on different streams use one process-wide scratch buffer, whose
// address travels inside a functor passed by value.
// kind: race
// severity: warning
// culprit: launch_team_reverse
// nvcc:
// expect:
#include "tests/cases/case.h"
constexpr int N = 256;

struct Instance {
    cudaStream_t stream;
    int *scratch;
};
struct Reverse {
    int base;
    int *scratch, *out;
    __device__ void operator()(int i) const
    {
        scratch[i] = base + i;
        __syncthreads();
        out[i] = scratch[N - 1 - i];
    }
};
template <class F> __global__ void run_team(const F f)
{
    f(threadIdx.x);
}

__attribute__((noinline)) void launch_team_reverse(Instance &inst, int base, int *out)
{
    run_team<<<1, N, 0, inst.stream>>>(Reverse{base, inst.scratch, out});
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    Instance a{new_stream(), on_device<int>(N)};
    Instance b{new_stream(), bug ? a.scratch : on_device<int>(N)}; // fix: scratch per instance
    int *out_a = on_device<int>(N), *out_b = on_device<int>(N), *result = pinned<int>(1);

    launch_team_reverse(a, 1000, out_a);
    launch_team_reverse(b, 2000, out_b);
    CHECK(cudaMemcpyAsync(result, out_a, sizeof(int), cudaMemcpyDeviceToHost, a.stream));
    CHECK(cudaDeviceSynchronize());
    std::printf("got %d, want %d\n", *result, 1000 + N - 1);
    return 0;
}
