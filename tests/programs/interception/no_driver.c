/* Makes runtime calls on stream 0 and prints their results. NVIDIA's runtime answers them even
 * where there is no driver. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    int from = 1, to = 0;
    dim3 one = {1, 1, 1};
    printf("%d\n", cudaMemcpyAsync(&to, &from, sizeof to, cudaMemcpyHostToHost, 0));
    printf("%d\n", cudaLaunchKernel(NULL, one, one, NULL, 0, 0));
    printf("%d\n", cudaStreamQuery(0));
    printf("%d\n", cudaGetLastError());
    return 0;
}
