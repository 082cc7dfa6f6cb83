// Built against a libcudf wheel's own headers, and linked with the testing library in its place.
#define LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE // older releases of RMM insist on it

#include <cudf/detail/utilities/stream_pool.hpp>
#include <cudf_test/default_stream.hpp>

#include <cstdio>
#include <cstring>
#include <memory>

// The stream classes' accessors differ between releases.
template <class Stream> static bool is_test_stream(Stream stream)
{
    const Stream expected = cudf::test::get_default_stream();
    static_assert(sizeof stream == sizeof(void *));
    return std::memcmp(&stream, &expected, sizeof stream) == 0;
}

template <class Pool> static bool gives_test_stream(Pool &pool)
{
    const auto streams = pool.get_streams(3);
    bool right = streams.size() == 3 && is_test_stream(streams[2]);
    if constexpr (requires { pool.get_stream_pool_size(); })
        right &= pool.get_stream_pool_size() == 1 && is_test_stream(pool.get_stream(7));
    return right && is_test_stream(pool.get_stream());
}

int main()
{
    const std::unique_ptr<cudf::detail::cuda_stream_pool> pool(cudf::detail::CREATE_POOL());
    std::puts(gives_test_stream(*pool) ? "the pool gives the test stream" : "wrong stream");
}
