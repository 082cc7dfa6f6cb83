/* A library that works on the default stream. It is built twice, with two names for its hidden
 * function and two frame sizes, but with all its code at the same offsets. */
#include <cuda_runtime_api.h>

#ifndef HIDDEN_NAME
#define HIDDEN_NAME hidden_one
#define FRAME_SIZE 256
#endif

__attribute__((noinline, visibility("hidden"))) int HIDDEN_NAME(void)
{
    volatile char space[FRAME_SIZE];
    space[0] = 0;
    return (int)cudaStreamSynchronize(0) + space[0]; // in plugin
}

int plugin_run(void)
{
    return HIDDEN_NAME() != 0;
}
