/* A library for loader.c. A runtime keeps its own last error, so this shows whether a call
 * reached the copy that the library was linked against. */
#include "tests/hosts/host.h"

#include <cuda_runtime_api.h>

__attribute__((visibility("default"))) void plugin_main(void)
{
    fill_with_runtime();
    printf("bad memset: %d\n", cudaMemsetAsync(NULL, 0, BUFFER_BYTES, cudaStreamPerThread));
    printf("last error: %d\n", cudaGetLastError());
}
