/* Makes one call through the runtime and one without it, and prints how a policy is told of each.
 */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <streamsan.h>

static int judge(const struct streamsan_mismatch *mismatch)
{
    puts(mismatch->is_direct ? "direct" : "runtime");
    return STREAMSAN_EXEMPT;
}

int main(void)
{
    static const struct streamsan_policy policy = {.judge = judge};
    const struct streamsan_interface *checker = dlsym(RTLD_DEFAULT, "streamsan_interface_v1");
    checker->set_policy(&policy);
    return cudaStreamSynchronize(NULL) || cuStreamSynchronize(NULL);
}
