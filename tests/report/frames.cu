// Every call here is on a default stream. The tests find a call's line by its comment.
#include <cuda_runtime.h>

#define SEPARATE __attribute__((noinline))

#ifdef MOVE_LINES
#line 1000
#endif

static int *buffer;
static volatile int after; // written after each call, so that none is a tail call

__global__ void plain_kernel(int *)
{
}
template <class T> __global__ void template_kernel(T *)
{
}
static __global__ void static_kernel(int *)
{
}
extern "C" __global__ void c_kernel(int *)
{
}

namespace inner
{
__global__ void same_name(int *)
{
}
} // namespace inner

namespace thrust
{
SEPARATE void pretend_algorithm()
{
    after = cudaMemsetAsync(buffer, 1, 4);
}
} // namespace thrust

static inline __attribute__((always_inline)) void inlined_copy()
{
    after = cudaMemcpyAsync(buffer, buffer + 1, 4, cudaMemcpyDeviceToDevice); // in inlined_copy
}

static SEPARATE void static_caller(int)
{
    inlined_copy(); // in static_caller
    after = 1;
}

SEPARATE void launch_plain()
{
    plain_kernel<<<1, 1>>>(buffer); // in launch_plain
    after = 2;
}

SEPARATE void launch_template()
{
    template_kernel<<<1, 1>>>(buffer); // in launch_template
    after = 3;
}

SEPARATE void launch_static()
{
    static_kernel<<<1, 1>>>(buffer); // in launch_static
    after = 4;
}

SEPARATE void launch_c()
{
    c_kernel<<<1, 1>>>(buffer); // in launch_c
    after = 5;
}

SEPARATE void same_name(int *data)
{
    inner::same_name<<<1, 1>>>(data); // in same_name
    after = 6;
}

SEPARATE void use_overload()
{
    void *arguments[] = {&buffer};
    after = cudaLaunchKernel(plain_kernel, 1, 1, arguments); // in use_overload
}

SEPARATE void use_toolkit()
{
    thrust::pretend_algorithm(); // in use_toolkit
    after = 7;
}

int main(int count, char **)
{
    if (cudaMalloc(&buffer, 8) != cudaSuccess)
        return 2;
    static_caller(count);
    launch_plain();
    launch_template();
    launch_static();
    launch_c();
    same_name(buffer);
    use_overload();
    use_toolkit();
    return cudaDeviceSynchronize() != cudaSuccess;
}
