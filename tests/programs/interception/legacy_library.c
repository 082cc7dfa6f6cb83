/* A library that was built without per-thread default streams. */
#include <cuda_runtime_api.h>

__attribute__((visibility("default"))) cudaError_t library_clear(void *memory, cudaStream_t stream)
{
    cudaError_t result = cudaMemsetAsync(memory, 0, sizeof(int), stream);
    return result == cudaSuccess ? cudaGetLastError() : result;
}
