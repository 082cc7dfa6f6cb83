/* Matrix products and a reduction with cuBLAS. The fault is a forgotten cublasSetStream. */
#include "tests/workloads/workload.h"

#include <cublas_v2.h>

enum { ORDER = 256, ELEMENTS = ORDER * ORDER };

int main(int argc, char **argv)
{
    cudaStream_t stream = new_stream();
    cublasHandle_t blas;
    CHECK(cublasCreate(&blas));
    if (!wants_wrong_stream(argc, argv))
        CHECK(cublasSetStream(blas, stream));

    const float one = 1;
    const float zero = 0;
    float *matrix = upload_sample(ELEMENTS, stream);
    float *product = on_device(ELEMENTS * sizeof *product);
    for (int round = 0; round < 3; round++) {
        CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, ORDER, ORDER, ORDER, &one, matrix, ORDER,
                          matrix, ORDER, &zero, product, ORDER));
        float norm;
        CHECK(cublasSnrm2(blas, ELEMENTS, product, 1, &norm));
        float step = 1 / norm;
        /* planted: wrong-stream */
        CHECK(cublasSaxpy(blas, ELEMENTS, &step, product, 1, matrix, 1));
    }
    show("matrix", matrix, ELEMENTS * sizeof *matrix, stream);

    CHECK(cublasDestroy(blas));
    CHECK(cudaFree(product));
    CHECK(cudaFree(matrix));
    return 0;
}
