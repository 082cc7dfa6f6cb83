#include "tests/hosts/host.h"

#include <cuda.h>

static void use_some_context(void)
{
    CUcontext context = NULL;
    MUST(cuInit(0));
    MUST(cuCtxGetCurrent(&context));
    if (!context) {
        MUST(cuDevicePrimaryCtxRetain(&context, 0));
        MUST(cuCtxSetCurrent(context));
    }
}

OWN_FRAME void fill_with_driver(void)
{
    CUdeviceptr device = 0;
    unsigned char host[BUFFER_BYTES];
    use_some_context();
    MUST(cuMemAlloc(&device, BUFFER_BYTES));
    MUST(cuMemsetD8Async(device, FILL_BYTE, BUFFER_BYTES, CHOSEN_STREAM));
    MUST(cuMemcpyDtoH(host, device, BUFFER_BYTES));
    MUST(cuMemFree(device));
    printf("filled with %d\n", host[BUFFER_BYTES - 1]);
}
