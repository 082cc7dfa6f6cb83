/* PyTorch's caching allocator, in libc10_cuda.so, reports each allocation and free to a function in
 * libc10.so, whether or not a profiler listens. It holds its lock meanwhile, so a block's free is
 * always told before its reuse. */
#include "interpose/pools/pytorch.h"

#include "interpose/pools/news.h"
#include "interpose/pools/originals.h"
#include "src/support/common.h"

struct c10_device {
    int8_t type, index;
};

enum { DEVICE_TYPE_CUDA = 1 };

typedef void report_function(void *pointer, int64_t change, size_t allocated, size_t reserved,
                             struct c10_device device);

EXPORT report_function report_memory_usage __asm__(PYTORCH_REPORT);

HOT_CODE void report_memory_usage(void *pointer, int64_t change, size_t allocated, size_t reserved,
                                  struct c10_device device)
{
    static HOT_DATA struct original original = {.symbol = PYTORCH_REPORT};
    if (device.type == DEVICE_TYPE_CUDA)
        pool_tell_cached(change > 0 ? OP_ALLOC : OP_FREE, "PyTorch's allocator", POOL_PYTORCH,
                         pointer, (size_t)change);
    report_function *report = original_for(&original, __builtin_return_address(0));
    if (report)
        report(pointer, change, allocated, reserved, device);
}
