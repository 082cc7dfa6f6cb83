// Which mismatches stop a test, and how: as in cuDF's own checker.
#include "interpose/cudf/drop_in.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fnmatch.h>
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

bool matches_any(const char *path, std::initializer_list<const char *> patterns)
{
    return std::any_of(patterns.begin(), patterns.end(),
                       [&](const char *pattern) { return fnmatch(pattern, path, 0) == 0; });
}

bool is_part_of_cudf(const char *path)
{
    return matches_any(path, {"*/libcudf*.so*", "*/librmm*.so*", "*-packages/pylibcudf/*",
                              "*-packages/cudf*", "*-packages/rmm/*"});
}

// CuPy, Numba, PyTorch, cuda.bindings and the like. Their bindings seldom expect a C++ exception
// from CUDA, and one that nothing catches aborts the whole test suite.
bool is_other_python_package(const char *path)
{
    return matches_any(path, {"*-packages/*", "*/cupy/*", "*/cupy_backends/*"}) &&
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
    if (mismatch->in_vendor_library || matches_any(caller, {"*/libkvikio*"}))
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
