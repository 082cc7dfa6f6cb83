#include "tests/hosts/host.h"

#include <cuda_runtime_api.h>

OWN_FRAME void fill_with_runtime(void)
{
    void *device = NULL;
    unsigned char host[BUFFER_BYTES];
    MUST(cudaMalloc(&device, BUFFER_BYTES));
    MUST(cudaMemsetAsync(device, FILL_BYTE, BUFFER_BYTES, CHOSEN_STREAM));
    MUST(cudaMemcpy(host, device, BUFFER_BYTES, cudaMemcpyDeviceToHost));
    MUST(cudaFree(device));
    printf("filled with %d\n", host[BUFFER_BYTES - 1]);
}
