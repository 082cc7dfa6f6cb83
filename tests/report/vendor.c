/* Built under the name of one of NVIDIA's libraries. Its one function makes several CUDA calls. */
#include <cuda_runtime_api.h>

int plugin_run(void)
{
    void *memory;
    return cudaMalloc(&memory, 4) || cudaMemsetAsync(memory, 0, 4, 0) || cudaStreamSynchronize(0);
}
