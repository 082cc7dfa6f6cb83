// Which mismatches stop a test, and how: as in cuDF's own checker.
#include "interpose/cudf/drop_in.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace
{

// The calls that cuDF's checker looks at. A static runtime in a stripped library, as in the libcudf
// wheels, shows only as the driver calls that it makes, so each group names those too.
// clang-format off
constexpr std::string_view checked_calls[] = {
    "cudaEventRecord", "cudaEventRecordWithFlags",
    "cuEventRecord", "cuEventRecordWithFlags",

    "cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaLaunchHostFunc",
    "cuLaunchKernel", "cuLaunchCooperativeKernel", "cuLaunchHostFunc",

    "cudaMemcpyAsync", "cudaMemcpyToSymbolAsync", "cudaMemcpyFromSymbolAsync",
    "cuMemcpyAsync", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyDtoDAsync",

    "cudaMemcpyBatchAsync", "cuMemcpyBatchAsync",

    "cudaMemcpy2DAsync", "cudaMemcpy2DToArrayAsync", "cudaMemcpy2DFromArrayAsync",
    "cudaMemcpy3DAsync", "cudaMemcpy3DPeerAsync",
    "cuMemcpy2DAsync", "cuMemcpy3DAsync", "cuMemcpy3DPeerAsync",

    "cudaMemsetAsync", "cudaMemset2DAsync", "cudaMemset3DAsync",
    "cuMemsetD8Async", "cuMemsetD2D8Async",

    "cudaMallocAsync", "cudaMallocFromPoolAsync", "cudaFreeAsync", "cudaMemPrefetchAsync",
    "cuMemAllocAsync", "cuMemAllocFromPoolAsync", "cuMemFreeAsync", "cuMemPrefetchAsync",
};
// clang-format on

bool is_checked_by_cudf(const streamsan_mismatch &mismatch)
{
    std::string_view name = mismatch.api;
    name = name.substr(0, name.find("_v2"));
    return !mismatch.is_direct && std::find(std::begin(checked_calls), std::end(checked_calls),
                                            name) != std::end(checked_calls);
}

bool has_prefix(std::string_view text, std::string_view prefix)
{
    return text.substr(0, prefix.size()) == prefix;
}

bool is_library(std::string_view path, std::string_view name)
{
    return has_prefix(path.substr(path.rfind('/') + 1), name);
}

// The path from site-packages or dist-packages on, or else all of it. The folders above say
// nothing: an environment may well lie in a checkout of cuDF.
std::string_view within_packages(std::string_view path)
{
    const size_t found = path.rfind("-packages/");
    return found == path.npos ? path : path.substr(found);
}

bool is_in_package(std::string_view path, std::string_view folder)
{
    return within_packages(path).find(folder) != path.npos;
}

bool is_part_of_cudf(std::string_view path)
{
    return is_library(path, "libcudf") || is_library(path, "librmm") ||
           is_in_package(path, "/pylibcudf/") || is_in_package(path, "/pylibrmm/");
}

// CuPy, Numba, PyTorch, cuda.bindings and the like. Their bindings seldom expect a C++ exception
// from CUDA, and one that nothing catches aborts the whole test suite.
bool is_other_python_package(std::string_view path)
{
    return (is_in_package(path, "-packages/") || is_in_package(path, "/cupy_backends/")) &&
           !is_part_of_cudf(path);
}

bool is_called_for_cudf(const char *const *modules)
{
    for (; *modules; modules++)
        if (is_part_of_cudf(*modules))
            return true;
    return false;
}

int judge(const streamsan_mismatch *mismatch)
{
    const char *caller = mismatch->modules[0] ? mismatch->modules[0] : "";
    // KvikIO and nvCOMP spread work over streams of their own. A default stream is never one of
    // those, so it may have come from cuDF.
    if (mismatch->in_vendor_library || is_library(caller, "libkvikio"))
        return mismatch->on_default_stream ? STREAMSAN_WARNING : STREAMSAN_EXEMPT;
    if (is_other_python_package(caller))
        return is_called_for_cudf(mismatch->modules) ? STREAMSAN_WARNING : STREAMSAN_EXEMPT;
    return is_checked_by_cudf(*mismatch) ? STREAMSAN_ERROR : STREAMSAN_WARNING;
}

void object_to_stream()
{
    static const char message[] = "cudf_identify_stream_usage found unexpected stream!";
    const char *mode = std::getenv("GTEST_CUDF_STREAM_ERROR_MODE");
    if (!mode || std::strcmp(mode, "print") != 0)
        throw std::runtime_error(message);
    std::puts(message);
    std::fflush(stdout);
}

} // namespace

streamsan_policy drop_in::expecting(stream_ref only)
{
    return {only.handle, judge, object_to_stream};
}
