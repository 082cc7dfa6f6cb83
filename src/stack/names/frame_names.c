#include "src/stack/names/frame_names.h"

#include "src/finding/names.h"

#include <ctype.h>

#define STARTS_WITH_ANY(string, list) starts_with_any(string, list, COUNT_OF(list))
#define CONTAINS_ANY(string, list) contains_any(string, list, COUNT_OF(list))

static const char stub_prefix[] = "__device_stub_";

static const char *const system_libraries[] = {
    "libc.so", "libc-2.",   "libpthread", "libdl.so",   "libdl-2.",  "ld-linux",
    "ld-2.",   "libstdc++", "libc++",     "libgcc_s",   "libffi",    "libasan",
    "libtsan", "libgomp",   "libomp",     "libpython3", "libjvm.so",
};

static const char *const toolkit_functions[] = {
    "thrust::", "cub::", "cuda::std::", "cuda::__", "std::", "__gnu_cxx::",
};

static const char *const toolkit_sources[] = {
    "/include/thrust/", "/include/cub/", "/include/cuda/", "/include/cccl/",
    "/thrust/thrust/",  "/cub/cub/",     "/libcudacxx/",   "/include/c++/",
};

static const char *const python_packages[] = {
    "/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "<frozen ",
};

/* Triton compiles these into its cache, outside any package. */
static const char *const generated_modules[] = {"__triton_launcher.", "cuda_utils."};

static const char *const wrapper_headers[] = {
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_functions.h",
    "host_runtime.h",
};

bool is_system_library(const char *name)
{
    return STARTS_WITH_ANY(name, system_libraries);
}

bool is_runtime_entry(const char *symbol)
{
    symbol += starts_with(symbol, "__") ? 2 : 0;
    return starts_with(symbol, "cuda") && isupper((unsigned char)symbol[4]);
}

bool is_runtime_internal(const char *symbol)
{
    return starts_with(symbol, "libcudart_static_") || starts_with(symbol, "__cudart") ||
           starts_with(symbol, "_ZN6cudart");
}

bool is_launch_stub(const struct frame *frame)
{
    if (!frame->function || frame->python)
        return false;
    const char *name = function_identifier(frame->function).start;
    return starts_with(name, stub_prefix) || starts_with(name, "__wrapper__device_stub_");
}

char *kernel_of_stub(const struct frame *stub)
{
    struct span name = function_identifier(stub->function);
    size_t prefix = strlen(stub_prefix);
    bool named = starts_with(name.start, stub_prefix) && starts_with(name.start + prefix, "_Z");
    return named && name.length > prefix ? strndup(name.start + prefix, name.length - prefix)
                                         : NULL;
}

bool is_inline_wrapper(const struct frame *frame, const char *api)
{
    if (frame->python)
        return false;
    if (frame->file && STARTS_WITH_ANY(path_base(frame->file), wrapper_headers))
        return true;
    if (!frame->function)
        return false;
    /* Not the identifier alone: a user's own ns::cudaMalloc is their code. */
    struct span name = function_qualified(frame->function);
    const char *arguments = memchr(name.start, '<', name.length);
    if (arguments)
        name.length = (size_t)(arguments - name.start);
    return span_equals(name, api_as_written(api)) ||
           span_equals(name, span_of("__cudaLaunchKernel_helper"));
}

bool is_start_up(const struct frame *frame)
{
    return (frame->module && is_system_library(path_base(frame->module))) ||
           (frame->function && strcmp(frame->function, "_start") == 0);
}

enum frame_owner owner_of(const struct frame *frame)
{
    if (frame->python)
        return frame->file && CONTAINS_ANY(frame->file, python_packages) ? OWNER_TOOLKIT
                                                                         : OWNER_USER;
    bool toolkit = is_system_library(path_base(frame->module)) ||
                   CONTAINS_ANY(frame->module, python_packages) ||
                   STARTS_WITH_ANY(path_base(frame->module), generated_modules) ||
                   (frame->file && CONTAINS_ANY(frame->file, toolkit_sources)) ||
                   (frame->function &&
                    STARTS_WITH_ANY(function_qualified(frame->function).start, toolkit_functions));
    return toolkit ? OWNER_TOOLKIT : OWNER_USER;
}
