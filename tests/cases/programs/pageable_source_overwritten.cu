// what: Pageable sources are overwritten and freed right after cudaMemcpyAsync (safe in practice
// because the driver stages them) and after a batch copy that is documented to read during the
// call.
// nvcc:
#include "tests/cases/case.h"
#include <algorithm>
#include <vector>
constexpr int N = 1024;
constexpr size_t BYTES = N * sizeof(int);

// Widely relied on, but current documentation does not promise it.
__attribute__((noinline)) void upload_relying_on_staging(int *device, cudaStream_t s)
{
    std::vector<int> values(N, 1);
    CHECK(cudaMemcpyAsync(device, values.data(), BYTES, cudaMemcpyHostToDevice, s));
    std::fill(values.begin(), values.end(), 2);
    CHECK(cudaMemcpyAsync(device + N, values.data(), BYTES, cudaMemcpyHostToDevice, s));
}

__attribute__((noinline)) void upload_with_documented_guarantee(int *device, cudaStream_t s)
{
    std::vector<int> values(N, 3);
    void *dst = device;
    const void *src = values.data();
    size_t bytes = BYTES, first = 0;
    cudaMemcpyAttributes attr{};
    attr.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
    CHECK(cudaMemcpyBatchAsync(&dst, &src, &bytes, 1, &attr, &first, 1, s));
}

int main()
{
    cudaStream_t s = new_stream();
    int *device = on_device<int>(3 * N), *result = pinned<int>(3 * N);

    backlog<<<1, 1, 0, s>>>();
    CHECK(cudaGetLastError());
    upload_relying_on_staging(device, s);
    upload_with_documented_guarantee(device + 2 * N, s);
    const std::vector<int> next_owner(N, -1);

    CHECK(cudaMemcpyAsync(result, device, 3 * BYTES, cudaMemcpyDeviceToHost, s));
    CHECK(cudaStreamSynchronize(s));
    return result[0] == 1 && result[N] == 2 && result[2 * N] == 3 && next_owner[0] == -1 ? 0 : 1;
}
