/* Solves a linear system and finds eigenvalues with cuSOLVER. The fault is a forgotten
 * cusolverDnSetStream. */
#include "tests/workloads/workload.h"

#include <cusolverDn.h>

enum { ORDER = 192, ELEMENTS = ORDER * ORDER };

static void solve(cusolverDnHandle_t solver, int *info, cudaStream_t stream)
{
    float *matrix = upload_sample(ELEMENTS, stream);
    float *vector = upload_sample(ORDER, stream);
    int *pivots = on_device(ORDER * sizeof *pivots);
    int work_size;
    CHECK(cusolverDnSgetrf_bufferSize(solver, ORDER, ORDER, matrix, ORDER, &work_size));
    float *work = on_device((size_t)work_size * sizeof *work);

    /* planted: wrong-stream */
    CHECK(cusolverDnSgetrf(solver, ORDER, ORDER, matrix, ORDER, work, pivots, info));
    CHECK(cusolverDnSgetrs(solver, CUBLAS_OP_N, ORDER, 1, matrix, ORDER, pivots, vector, ORDER,
                           info));
    show("solution", vector, ORDER * sizeof *vector, stream);

    CHECK(cudaFree(work));
    CHECK(cudaFree(pivots));
    CHECK(cudaFree(vector));
    CHECK(cudaFree(matrix));
}

static void find_eigenvalues(cusolverDnHandle_t solver, int *info, cudaStream_t stream)
{
    const cusolverEigMode_t mode = CUSOLVER_EIG_MODE_VECTOR;
    const cublasFillMode_t half = CUBLAS_FILL_MODE_LOWER;
    float *matrix = upload_sample(ELEMENTS, stream);
    float *values = on_device(ORDER * sizeof *values);
    int work_size;
    CHECK(
        cusolverDnSsyevd_bufferSize(solver, mode, half, ORDER, matrix, ORDER, values, &work_size));
    float *work = on_device((size_t)work_size * sizeof *work);

    CHECK(
        cusolverDnSsyevd(solver, mode, half, ORDER, matrix, ORDER, values, work, work_size, info));
    show("eigenvalues", values, ORDER * sizeof *values, stream);

    CHECK(cudaFree(work));
    CHECK(cudaFree(values));
    CHECK(cudaFree(matrix));
}

int main(int argc, char **argv)
{
    cudaStream_t stream = new_stream();
    cusolverDnHandle_t solver;
    CHECK(cusolverDnCreate(&solver));
    if (!wants_wrong_stream(argc, argv))
        CHECK(cusolverDnSetStream(solver, stream));

    int *info = on_device(sizeof *info);
    solve(solver, info, stream);
    find_eigenvalues(solver, info, stream);
    show("info", info, sizeof *info, stream);

    CHECK(cusolverDnDestroy(solver));
    CHECK(cudaFree(info));
    return 0;
}
