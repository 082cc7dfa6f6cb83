// what: Two independent filter objects on two streams both load their coefficients into the same
// __constant__ symbol.
// kind: race
// severity: error
// culprit: apply_row_filter
// nvcc:
// expect:
#include "tests/cases/case.h"
constexpr int N = 256, TAPS = 4;
constexpr size_t TAP_BYTES = TAPS * sizeof(float);

__constant__ float shared_taps[TAPS];
struct Filter {
    cudaStream_t stream;
    float *host_taps, *own_taps, *out;
};

// No kernel argument mentions the contested memory.
__global__ void filter_from_symbol(float *out)
{
    out[threadIdx.x] = shared_taps[threadIdx.x % TAPS];
}
__global__ void filter_from_buffer(const float *taps, float *out)
{
    out[threadIdx.x] = taps[threadIdx.x % TAPS];
}

__attribute__((noinline)) void apply_row_filter(Filter &f, bool bug)
{
    if (bug) {
        CHECK(cudaMemcpyToSymbolAsync(shared_taps, f.host_taps, TAP_BYTES, 0,
                                      cudaMemcpyHostToDevice, f.stream));
        filter_from_symbol<<<1, N, 0, f.stream>>>(f.out);
    } else {
        CHECK(
            cudaMemcpyAsync(f.own_taps, f.host_taps, TAP_BYTES, cudaMemcpyHostToDevice, f.stream));
        filter_from_buffer<<<1, N, 0, f.stream>>>(f.own_taps, f.out);
    }
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    float *result = pinned<float>(1);
    Filter filters[2];
    for (int k = 0; k < 2; ++k) {
        filters[k] = {new_stream(), pinned<float>(TAPS), on_device<float>(TAPS),
                      on_device<float>(N)};
        for (int t = 0; t < TAPS; ++t)
            filters[k].host_taps[t] = k + 1.0f;
    }
    for (Filter &f : filters)
        apply_row_filter(f, bug);
    CHECK(cudaMemcpyAsync(result, filters[0].out, sizeof(float), cudaMemcpyDeviceToHost,
                          filters[0].stream));
    CHECK(cudaDeviceSynchronize());
    std::printf("got %g, want 1\n", *result);
    return 0;
}
