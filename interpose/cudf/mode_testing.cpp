// libcudf_identify_stream_usage_mode_testing.so: any stream but the tests' own is a mismatch.
#include "interpose/cudf/drop_in.hpp"

#include <cstddef>
#include <vector>

using drop_in::stream_ref;

namespace cudf::test
{

EXPORTED stream_ref get_default_stream()
{
    static const stream_ref stream = [] {
        static const streamsan_policy policy = drop_in::expecting(drop_in::create_stream());
        streamsan_interface_()->set_policy(&policy);
        return stream_ref{policy.only_stream};
    }();
    return stream;
}

} // namespace cudf::test

// libcudf calls these through cudf::detail::cuda_stream_pool's virtual table, which differs between
// releases. The order of the members is therefore fixed.
namespace cudf::detail
{

// From release 26.10.
struct stream_pool {
    virtual ~stream_pool() = default;

    virtual stream_ref any_stream()
    {
        return test::get_default_stream();
    }

    virtual std::vector<stream_ref> streams(std::size_t count)
    {
        return std::vector<stream_ref>(count, test::get_default_stream());
    }
};

// Up to release 26.8.
struct global_stream_pool {
    virtual ~global_stream_pool() = default;

    virtual stream_ref any_stream()
    {
        return test::get_default_stream();
    }

    virtual stream_ref stream_at(std::size_t)
    {
        return test::get_default_stream();
    }

    virtual std::vector<stream_ref> streams(std::size_t count)
    {
        return std::vector<stream_ref>(count, test::get_default_stream());
    }

    virtual std::size_t size() const
    {
        return 1;
    }
};

EXPORTED stream_pool *create_cuda_stream_pool()
{
    return new stream_pool;
}

EXPORTED global_stream_pool *create_global_cuda_stream_pool()
{
    return new global_stream_pool;
}

} // namespace cudf::detail

// Making the stream here would start CUDA in every process. Until it is asked for, none is right.
__attribute__((constructor)) static void start()
{
    static const streamsan_policy policy = drop_in::expecting({reinterpret_cast<void *>(-1)});
    streamsan_interface_()->set_policy(&policy);
}
