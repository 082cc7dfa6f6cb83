// what: cuFFT as documented: one plan is made before a capture and one inside it. Each uploads its
// own tables on the legacy stream.
// needs: cufft
#include "tests/cases/case.h"
#include <cufft.h>
#include <initializer_list>

int main()
{
    cudaStream_t stream = new_stream();
    cufftComplex *data = on_device<cufftComplex>(120);
    CHECK(cudaMemsetAsync(data, 0, 120 * sizeof *data, stream));
    cufftHandle before, inside;
    if (cufftPlan1d(&before, 100, CUFFT_C2C, 1))
        return 2;

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    if (cufftPlan1d(&inside, 120, CUFFT_C2C, 1))
        return 2;
    for (cufftHandle plan : {before, inside})
        if (cufftSetStream(plan, stream) || cufftExecC2C(plan, data, data, CUFFT_FORWARD))
            return 2;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&replay, graph));
    CHECK(cudaGraphLaunch(replay, stream));
    CHECK(cudaStreamSynchronize(stream));
    return 0;
}
