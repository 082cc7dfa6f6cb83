// Stands for a cuDF test: uses the preloaded library as cuDF does, and prints what each call did.
//   user checked|unchecked zero|legacy|per-thread|own|cudf    a group of calls, on that stream
//   user early                                                a launch before cuDF's stream exists
//   user pools
//   user through STREAM LIBRARY...      a memset by the last library, which the others call in turn
#include "relay.h"

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

enum { SIZE = 256, UNTOUCHED = 0x11 };

static char *device, *pinned;
__device__ char symbol[SIZE];

__global__ void fill(char *bytes, char value)
{
    bytes[threadIdx.x] = value;
}

static void require(bool condition, const char *what)
{
    if (!condition) {
        std::printf("failed: %s\n", what);
        std::exit(1);
    }
}

#define REQUIRE(condition) require((condition), #condition)
#define CHECK(call) require((call) == cudaSuccess, #call)

static cudaStream_t cudf_stream()
{
    void *function = dlsym(RTLD_DEFAULT, "_ZN4cudf4test18get_default_streamEv");
    if (!function)
        function = dlsym(RTLD_DEFAULT, "_ZN4cudf18get_default_streamEv");
    REQUIRE(function);
    return reinterpret_cast<cudaStream_t (*)()>(function)();
}

static cudaStream_t stream_named(const std::string &name)
{
    if (name == "own") {
        cudaStream_t stream;
        CHECK(cudaStreamCreate(&stream));
        return stream;
    }
    return name == "cudf"         ? cudf_stream()
           : name == "legacy"     ? cudaStreamLegacy
           : name == "per-thread" ? cudaStreamPerThread
                                  : nullptr;
}

template <class Call> static void attempt(const char *name, Call call)
{
    try {
        const int result = call();
        std::printf("%s: returned %d\n", name, result);
    } catch (const std::runtime_error &error) {
        std::printf("%s: threw %s\n", name, error.what());
    }
}

#define ATTEMPT(function, ...) attempt(#function, [&] { return function(__VA_ARGS__); })

static cudaError_t launch_fill(char value, cudaStream_t stream)
{
    fill<<<1, SIZE, 0, stream>>>(device, value);
    return cudaGetLastError();
}

// cuDF checks batches from CUDA 13 on.
static cudaError_t copy_as_batch(cudaStream_t stream)
{
#if CUDART_VERSION >= 13000
    void *to = device;
    const void *from = pinned;
    size_t size = SIZE, first = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
    return cudaMemcpyBatchAsync(&to, &from, &size, 1, &attributes, &first, 1, stream);
#else
    return cudaMemcpyAsync(device, pinned, SIZE, cudaMemcpyHostToDevice, stream);
#endif
}

static void make_checked_calls(cudaStream_t stream)
{
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    void *block = nullptr, *spare;
    CHECK(cudaMallocAsync(&spare, SIZE, cudf_stream()));
    CHECK(cudaStreamSynchronize(cudf_stream()));

    for (int repeat = 0; repeat < 2; repeat++)
        ATTEMPT(launch_fill, 1, stream);
    ATTEMPT(cudaMemcpyAsync, device, pinned, SIZE, cudaMemcpyHostToDevice, stream);
    ATTEMPT(cudaMemcpyAsync, pinned + SIZE, device, SIZE, cudaMemcpyDeviceToHost, stream);
    ATTEMPT(cudaMemcpyAsync, device, device + SIZE, SIZE, cudaMemcpyDeviceToDevice, stream);
    ATTEMPT(cudaMemcpyAsync, device, pinned, SIZE, cudaMemcpyDefault, stream);
    ATTEMPT(copy_as_batch, stream);
    ATTEMPT(cudaMemcpy2DAsync, device, 32, pinned, 32, 16, 4, cudaMemcpyHostToDevice, stream);
    ATTEMPT(cudaMemcpyToSymbolAsync, symbol, pinned, SIZE, 0, cudaMemcpyHostToDevice, stream);
    ATTEMPT(cudaMemsetAsync, device, 2, SIZE, stream);
    ATTEMPT(cudaMemset2DAsync, device, 32, 3, 16, 4, stream);
    ATTEMPT(cudaEventRecord, event, stream);
    ATTEMPT(
        cudaLaunchHostFunc, stream, [](void *) {}, nullptr);
    ATTEMPT(cudaMallocAsync, &block, SIZE, stream);
    ATTEMPT(cudaFreeAsync, spare, stream);
}

static void make_unchecked_calls(cudaStream_t stream)
{
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event, cudf_stream()));

    ATTEMPT(cudaMemcpy, device, pinned, SIZE, cudaMemcpyHostToDevice);
    ATTEMPT(cudaMemset, device, 4, SIZE);
    CHECK(cudaDeviceSynchronize());
    ATTEMPT(cudaStreamWaitEvent, stream, event);
    ATTEMPT(cuMemsetD8Async, reinterpret_cast<CUdeviceptr>(device), 5, SIZE, stream);
    ATTEMPT(cudaStreamSynchronize, stream);
}

static char first_byte()
{
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyAsync(pinned + SIZE, device, SIZE, cudaMemcpyDeviceToHost, cudf_stream()));
    CHECK(cudaStreamSynchronize(cudf_stream()));
    return pinned[SIZE];
}

static void show_that_cuda_works(char value)
{
    CHECK(cudaMemsetAsync(device, value, SIZE, cudf_stream()));
    REQUIRE(first_byte() == value);
    CHECK(launch_fill(value + 1, cudf_stream()));
    std::printf("afterwards the kernel %s\n", first_byte() == value + 1 ? "ran" : "did not run");
}

// By position in the virtual table, as libcudf's compiled code does. The destructor takes two.
template <class Result, class... Arguments>
static Result call_slot(void *pool, int slot, Arguments... arguments)
{
    void *function = (*static_cast<void ***>(pool))[slot];
    return reinterpret_cast<Result (*)(void *, Arguments...)>(function)(pool, arguments...);
}

static void *create_pool(const char *factory)
{
    void *function = dlsym(RTLD_DEFAULT, factory);
    require(function, factory);
    return reinterpret_cast<void *(*)()>(function)();
}

static void use_pools()
{
    using streams = std::vector<cudaStream_t>;
    const size_t count = 3;
    void *pool = create_pool("_ZN4cudf6detail23create_cuda_stream_poolEv");
    REQUIRE(call_slot<cudaStream_t>(pool, 2) == cudf_stream());
    REQUIRE(call_slot<streams>(pool, 3, count) == streams(count, cudf_stream()));
    call_slot<void>(pool, 1);

    pool = create_pool("_ZN4cudf6detail30create_global_cuda_stream_poolEv");
    REQUIRE(call_slot<cudaStream_t>(pool, 2) == cudf_stream());
    REQUIRE(call_slot<cudaStream_t>(pool, 3, count) == cudf_stream());
    REQUIRE(call_slot<streams>(pool, 4, count) == streams(count, cudf_stream()));
    REQUIRE(call_slot<size_t>(pool, 5) == 1);
    call_slot<void>(pool, 1);
    std::puts("both pools give cuDF's stream");
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    const std::string group = argv[1];
    if (group == "pools") {
        use_pools();
        return 0;
    }
    if (group == "early") {
        CHECK(cudaMalloc(&device, SIZE));
        ATTEMPT(launch_fill, 1, stream_named("own"));
        return 0;
    }

    REQUIRE(argc > 2);
    if (group == "through") {
        CHECK(cudaMalloc(&device, SIZE));
        ATTEMPT(call_libraries, argv + 3, cudaMemsetAsync, device, stream_named(argv[2]));
        return 0;
    }
    unsigned flags;
    CHECK(cudaStreamGetFlags(cudf_stream(), &flags)); // the process's first use of CUDA
    REQUIRE(flags == cudaStreamDefault);
    REQUIRE(reinterpret_cast<uintptr_t>(cudf_stream()) > 2);
    CHECK(cudaMalloc(&device, 2 * SIZE));
    CHECK(cudaMallocHost(&pinned, 2 * SIZE));
    std::memset(pinned, 0, SIZE);
    CHECK(cudaMemsetAsync(device, UNTOUCHED, SIZE, cudf_stream()));
    CHECK(cudaStreamSynchronize(cudf_stream()));

    (group == "checked" ? make_checked_calls : make_unchecked_calls)(stream_named(argv[2]));

    std::printf("the buffer was %s\n", first_byte() == UNTOUCHED ? "left alone" : "written");
    // A lock that the throw left held would stop another thread, even if it is recursive.
    show_that_cuda_works(20);
    std::thread(show_that_cuda_works, 30).join();
    return 0;
}
