// The stream is made through the driver: the program's own runtime may be static, and out of reach.
#include "interpose/cudf/drop_in.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <stdexcept>
#include <string>

namespace
{

[[noreturn]] void give_up(const std::string &reason)
{
    throw std::runtime_error("streamsan: cannot create cuDF's stream: " + reason);
}

template <class Function, class... Arguments>
void call(void *driver, const char *name, Arguments... arguments)
{
    auto *function = reinterpret_cast<Function *>(dlsym(driver, name));
    if (!function)
        give_up(std::string("the driver lacks ") + name);
    if (const CUresult result = function(arguments...))
        give_up(name + (" returned error " + std::to_string(result)));
}

} // namespace

#define CALL(function, ...) call<decltype(function)>(driver, #function, __VA_ARGS__)

drop_in::stream_ref drop_in::create_stream()
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        give_up(dlerror());
    CALL(cuInit, 0U);
    CUcontext context = nullptr;
    CALL(cuCtxGetCurrent, &context);
    if (!context) {
        CUdevice device = 0;
        CALL(cuDeviceGet, &device, 0);
        CALL(cuDevicePrimaryCtxRetain, &context, device);
        CALL(cuCtxSetCurrent, context);
    }
    CUstream stream = nullptr;
    CALL(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
    return {stream};
}
