/* Transforms with cuFFT, whose planning uses the legacy stream. The fault is a forgotten
 * cufftSetStream. */
#include "tests/workloads/workload.h"

#include <cufft.h>

enum { BATCH = 8 };

static void transform(int length, cudaStream_t stream, bool wrong_stream)
{
    cufftHandle plan;
    CHECK(cufftPlan1d(&plan, length, CUFFT_C2C, BATCH));
    if (!wrong_stream)
        CHECK(cufftSetStream(plan, stream));

    size_t points = (size_t)length * BATCH;
    cufftComplex *signal = (cufftComplex *)upload_sample(2 * points, stream);
    /* planted: wrong-stream */
    CHECK(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD));
    show("spectrum", signal, points * sizeof *signal, stream);

    CHECK(cufftDestroy(plan));
    CHECK(cudaFree(signal));
}

int main(int argc, char **argv)
{
    bool wrong_stream = wants_wrong_stream(argc, argv);
    cudaStream_t stream = new_stream();
    transform(4096, stream, wrong_stream);
    transform(1009, stream, wrong_stream); /* a prime length needs tables and a work area */
    return 0;
}
