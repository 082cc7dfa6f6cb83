// what: Two kernels get the same struct of pointers on unordered streams, and each uses only its
// own member.
// tolerated: warning
#include "tests/cases/case.h"

struct Pair {
    int *left, *right;
};
__global__ void fill_left(Pair p)
{
    p.left[threadIdx.x] = 1;
}
__global__ void fill_right(Pair p)
{
    p.right[threadIdx.x] = 2;
}

int main()
{
    const Pair pair{on_device<int>(32), on_device<int>(32)};
    fill_left<<<1, 32, 0, new_stream()>>>(pair);
    fill_right<<<1, 32, 0, new_stream()>>>(pair);
    CHECK(cudaDeviceSynchronize());
    return 0;
}
