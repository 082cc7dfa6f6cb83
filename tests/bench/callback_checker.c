/* The baseline for cuDF's checker, which is a Sanitizer API callback on runtime calls: this one
 * subscribes in the same way, and only compares the stream of a copy or a launch. */
#include <cuda_runtime_api.h>
#include <err.h>
#include <generated_cuda_runtime_api_meta.h>
#include <sanitizer.h>

static void SANITIZERAPI check_stream(void *unused, Sanitizer_CallbackDomain domain,
                                      Sanitizer_CallbackId id, const void *data)
{
    (void)unused, (void)domain;
    const Sanitizer_CallbackData *call = data;
    if (call->callbackSite != SANITIZER_API_ENTER)
        return;
    cudaStream_t stream;
    if (id == SANITIZER_CBID_RUNTIME_API_cudaMemcpyAsync)
        stream = ((const cudaMemcpyAsync_v3020_params *)call->functionParams)->stream;
    else if (id == SANITIZER_CBID_RUNTIME_API_cudaLaunchKernel)
        stream = ((const cudaLaunchKernel_v7000_params *)call->functionParams)->stream;
    else
        return;
    if (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread)
        errx(1, "%s used a default stream", call->functionName);
}

__attribute__((constructor)) static void subscribe(void)
{
    Sanitizer_SubscriberHandle subscriber;
    SanitizerResult status = sanitizerSubscribe(&subscriber, check_stream, NULL);
    if (status == SANITIZER_SUCCESS)
        status = sanitizerEnableDomain(1, subscriber, SANITIZER_CB_DOMAIN_RUNTIME_API);
    if (status != SANITIZER_SUCCESS)
        errx(1, "cannot subscribe to the Sanitizer API: status %d", status);
}
