// Which mismatches stop a test, and how: as in cuDF's own checker.
#include "interpose/cudf/drop_in.hpp"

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

    "cudaMemcpy2DAsync", "cudaMemcpy2DToArrayAsync", "cudaMemcpy2DFromArrayAsync",
    "cudaMemcpy3DAsync", "cudaMemcpy3DPeerAsync",
    "cuMemcpy2DAsync", "cuMemcpy3DAsync", "cuMemcpy3DPeerAsync",

    "cudaMemsetAsync", "cudaMemset2DAsync", "cudaMemset3DAsync",
    "cuMemsetD8Async", "cuMemsetD2D8Async",

    "cudaMallocAsync", "cudaMallocFromPoolAsync", "cudaFreeAsync", "cudaMemPrefetchAsync",
    "cuMemAllocAsync", "cuMemAllocFromPoolAsync", "cuMemFreeAsync", "cuMemPrefetchAsync",
};
// clang-format on

int is_checked_by_cudf(const streamsan_mismatch *mismatch)
{
    if (mismatch->is_direct || mismatch->in_vendor_library)
        return false;
    std::string_view name = mismatch->api;
    name = name.substr(0, name.find("_v2"));
    for (const std::string_view checked : checked_calls)
        if (name == checked)
            return true;
    return false;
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
    return {only.handle, is_checked_by_cudf, object_to_stream};
}
