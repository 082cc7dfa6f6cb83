// libcudf_identify_stream_usage_mode_cudf.so: any default stream is a mismatch.
#include "interpose/cudf/drop_in.hpp"

namespace cudf
{

EXPORTED drop_in::stream_ref get_default_stream()
{
    static const drop_in::stream_ref stream = drop_in::create_stream();
    return stream;
}

} // namespace cudf

__attribute__((constructor)) static void start()
{
    static const streamsan_policy policy = drop_in::expecting({nullptr});
    streamsan_interface_()->set_policy(&policy);
}
