// what: Host code scans a managed array straight after the call that queued the kernel that fills
// it.
// kind: host-access
// severity: none
// culprit: count_representative_nodes
#include "tests/cases/case.h"
constexpr int FIELDS = 32, POINTS = 32;

struct View {
    double *data;
    int columns;
    __host__ __device__ double &operator()(int i, int j) const
    {
        return data[i * columns + j];
    }
};
struct EvaluateBasis {
    View values;
    __device__ void operator()(int field, int point) const
    {
        values(field, point) = field == point;
    }
};
template <class F> __global__ void parallel_for(F f)
{
    f(blockIdx.x, threadIdx.x);
}

View make_view()
{
    View v{nullptr, POINTS};
    CHECK(cudaMallocManaged(&v.data, FIELDS * POINTS * sizeof(double)));
    CHECK(cudaMemset(v.data, 0, FIELDS * POINTS * sizeof(double)));
    CHECK(cudaDeviceSynchronize());
    return v;
}

__attribute__((noinline)) void get_basis_values(View values)
{
    backlog<<<1, 1>>>();
    parallel_for<<<FIELDS, POINTS>>>(EvaluateBasis{values});
    CHECK(cudaGetLastError());
}

__attribute__((noinline)) int count_representative_nodes(bool bug)
{
    const View values = make_view();
    get_basis_values(values);
    if (!bug)
        CHECK(cudaDeviceSynchronize());
    int nodes = 0;
    for (int field = 0; field < FIELDS; ++field)
        for (int point = 0; point < POINTS; ++point)
            nodes += values(field, point) > 0.5;
    CHECK(cudaFree(values.data));
    return nodes;
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    int nodes = 0;
    for (int level = 0; level < 2; ++level)
        nodes = count_representative_nodes(bug);
    std::printf("got %d, want %d\n", nodes, FIELDS);
    return 0;
}
