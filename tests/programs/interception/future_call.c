/* Calls a per-thread-capable driver function that the call table lacks; the stand-in has one.
 * usage: future_call dlsym|proc-address */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    CUcontext context;
    void *function = NULL;
    if (argc != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 3;
    if (strcmp(argv[1], "dlsym") == 0)
        function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamFutureWork");
    else
        cuGetProcAddress("cuStreamFutureWork", &function, CUDA_VERSION, 0, NULL);
    CUresult (*future_work)(CUstream) = function;
    for (int i = 0; future_work && i < 3; i++)
        printf("%d\n", future_work(CU_STREAM_PER_THREAD));
    return 0;
}
