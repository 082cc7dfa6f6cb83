// The program that the command's tests check. Each argument is a step, and they run in order.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>

constexpr int COUNT = 256;
constexpr size_t BYTES = COUNT * sizeof(int);

static void require(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "sample: %s\n", cudaGetErrorName(status));
        std::exit(9);
    }
}

__global__ void fill(int *values)
{
    values[threadIdx.x] = 42;
}

static int *new_values()
{
    int *values;
    require(cudaMalloc(&values, BYTES));
    return values;
}

static cudaStream_t new_stream(unsigned flags)
{
    cudaStream_t stream;
    require(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

void read_back(const int *values)
{
    int host[COUNT];
    require(cudaMemcpy(host, values, BYTES, cudaMemcpyDeviceToHost));
    require(cudaDeviceSynchronize());
}

// Correct in either mode.
void use_stream_zero()
{
    int *values = new_values();
    fill<<<1, COUNT>>>(values);
    read_back(values);
}

// Only the legacy stream waits for a blocking one. A memset names its bytes, so this is an error.
void clear_on_blocking_stream()
{
    int *values = new_values();
    require(cudaMemsetAsync(values, 0, BYTES, new_stream(cudaStreamDefault)));
    read_back(values);
}

// The same with a kernel, whose accesses are inferred, so it is a warning.
void fill_on_blocking_stream()
{
    int *values = new_values();
    fill<<<1, COUNT, 0, new_stream(cudaStreamDefault)>>>(values);
    read_back(values);
}

// Neither default stream waits for a non-blocking one.
void clear_on_side_stream()
{
    int *values = new_values();
    require(cudaMemsetAsync(values, 0, BYTES, new_stream(cudaStreamNonBlocking)));
    read_back(values);
}

void fill_on_side_stream()
{
    int *values = new_values();
    fill<<<1, COUNT, 0, new_stream(cudaStreamNonBlocking)>>>(values);
    read_back(values);
}

void name_the_legacy_stream()
{
    int *values = new_values();
    for (int i = 0; i < 3; i++)
        require(cudaMemsetAsync(values, 0, BYTES, cudaStreamLegacy)); // the marked line
    require(cudaDeviceSynchronize());
}

// One stream 0 serves all threads, or each has its own.
void hand_over_between_threads()
{
    int *values = new_values();
    std::thread([=] { require(cudaMemsetAsync(values, 0, BYTES)); }).join();
    read_back(values);
}

// As Thrust does, chooses the default stream's handle at compile time.
void wait_by_handle()
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    require(cudaStreamSynchronize(cudaStreamPerThread));
#else
    require(cudaStreamSynchronize(cudaStreamLegacy));
#endif
}

static const struct {
    const char *name;
    void (*run)();
} steps[] = {
    {"clean", use_stream_zero},
    {"per-thread-error", clear_on_blocking_stream},
    {"per-thread-warning", fill_on_blocking_stream},
    {"error", clear_on_side_stream},
    {"warning", fill_on_side_stream},
    {"legacy", name_the_legacy_stream},
    {"hand-over", hand_over_between_threads},
    {"by-handle", wait_by_handle},
    {"plugin", [] { reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "plugin_run"))(); }},
    {"nap", [] { usleep(300 * 1000); }},
    {"ready", [] { std::fclose(std::fopen("ready", "w")); }},
    {"print", [] { std::puts("sample passed"); }},
    {"fail", [] { std::exit(3); }},
    {"_exit", [] { _exit(0); }},
    {"crash", [] { std::raise(SIGSEGV); }},
    {"kill", [] { std::raise(SIGKILL); }},
    {"hang", [] { sleep(60); }},
};

static bool run_step(const char *name)
{
    for (const auto &step : steps) {
        if (std::strcmp(name, step.name) == 0) {
            step.run();
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!run_step(argv[i])) {
            std::fprintf(stderr, "sample: no step named '%s'\n", argv[i]);
            return 64;
        }
    }
    return 0;
}
