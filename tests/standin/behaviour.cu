// Prints what CUDA answers in the situations that the stand-in models. The test compares the
// stand-in's lines, and a GPU's, with behaviour.txt.
#include <cuda.h>
#include <thread>

#include "tests/cases/case.h"

namespace
{
struct Mixed {
    char tag;
    int *pointer;
    short tail;
};

__global__ void mixed(char, Mixed, int, const float *)
{
}

cudaStream_t origin, other;
cudaEvent_t event;
int *memory;

void show(const char *what, long long value)
{
    std::printf("%s: %lld\n", what, value);
    (void)cudaGetLastError();
}

// Shows the action's result, then that of ending the capture which it was made in.
template <class Action>
void in_capture(const char *what, Action action,
                cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal,
                unsigned flags = cudaStreamNonBlocking)
{
    origin = new_stream(flags);
    other = new_stream();
    event = new_event();
    CHECK(cudaEventRecord(event, other));
    CHECK(cudaStreamBeginCapture(origin, mode));
    CHECK(cudaMemsetAsync(memory, 0, 4, origin));
    const int result = action();
    cudaGraph_t graph = nullptr;
    std::printf("capture, %s: %d then %d\n", what, result, cudaStreamEndCapture(origin, &graph));
    (void)cudaGetLastError();
    CHECK(cudaStreamDestroy(origin));
    CHECK(cudaStreamDestroy(other));
}

template <class Action> int on_thread(Action action)
{
    int result = 0;
    std::thread([&] {
        CHECK(cudaSetDevice(0));
        result = action();
    }).join();
    return result;
}

int allocate()
{
    void *block;
    return cudaMalloc(&block, 64);
}

int fork_other()
{
    CHECK(cudaEventRecord(event, origin));
    CHECK(cudaStreamWaitEvent(other, event));
    return cudaMemsetAsync(memory + 1, 0, 4, other);
}

void capture()
{
    unsigned flags;
    unsigned long long id;
    int word;
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    const auto global = cudaStreamCaptureModeGlobal;
    in_capture("synchronize", [] { return cudaStreamSynchronize(origin); });
    in_capture("query", [] { return cudaStreamQuery(origin); });
    in_capture("flags", [&] { return cudaStreamGetFlags(origin, &flags); });
    in_capture("id", [&] { return cudaStreamGetId(origin, &id); });
    in_capture("query another stream", [] { return cudaStreamQuery(other); });
    in_capture("synchronize another stream", [] { return cudaStreamSynchronize(other); });
    in_capture("query an earlier event", [] { return cudaEventQuery(event); });
    in_capture("synchronize the device", [] { return cudaDeviceSynchronize(); });
    in_capture("allocate", allocate);
    in_capture("allocate, relaxed", allocate, cudaStreamCaptureModeRelaxed);
    in_capture("another thread allocates", [] { return on_thread(allocate); });
    in_capture(
        "another thread allocates, thread-local", [] { return on_thread(allocate); },
        cudaStreamCaptureModeThreadLocal);
    in_capture("work after a violation",
               [] { return allocate(), cudaMemsetAsync(memory, 0, 4, origin); });
    in_capture("blocking copy", [&] { return cudaMemcpy(&word, memory, 4, cudaMemcpyDefault); });
    in_capture(
        "legacy work, blocking stream", [] { return cudaMemsetAsync(memory, 0, 4); }, global, 0);
    in_capture(
        "ask legacy, blocking stream", [&] { return cudaStreamIsCapturing(nullptr, &status); },
        global, 0);
    in_capture("wait for an earlier event", [] { return cudaStreamWaitEvent(origin, event); });
    in_capture("wait for an unrecorded event",
               [] { return cudaStreamWaitEvent(origin, new_event()); });
    in_capture("query a captured event",
               [] { return cudaEventRecord(event, origin), cudaEventQuery(event); });
    in_capture("unjoined", fork_other);
    in_capture("end on a forked stream",
               [&] { return fork_other(), cudaStreamEndCapture(other, &graph); });
    in_capture("end on another thread",
               [&] { return on_thread([&] { return cudaStreamEndCapture(origin, &graph); }); });
    in_capture("callback", [] {
        return cudaStreamAddCallback(
            origin, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0);
    });
    show("capture the legacy stream", cudaStreamBeginCapture(nullptr, global));
}

void kernels()
{
    cudaKernel_t kernel;
    CHECK(cudaGetKernel(&kernel, mixed));
    const char *name = "";
    show("function name of a kernel", cuFuncGetName(&name, (CUfunction)kernel));
    show("kernel name", cuKernelGetName(&name, kernel));
    size_t offset = 0, size = 0;
    for (size_t i = 0; i < 4; i++) {
        const CUresult result = cuKernelGetParamInfo(kernel, i, &offset, &size);
        std::printf("parameter %zu: %d, %zu bytes at %zu\n", i, result, size, offset);
    }
    show("past the last parameter", cuKernelGetParamInfo(kernel, 4, &offset, &size));
}

void handles_and_memory()
{
    cudaStream_t stream = new_stream();
    CHECK(cudaStreamDestroy(stream));
    show("stream handle is reused", new_stream() == stream);
    event = new_event();
    show("query an unrecorded event", cudaEventQuery(event));

    int *block = on_device<int>(256);
    CHECK(cudaFree(block));
    show("set freed memory", cudaMemset(block, 0, 4));
    show("copy to freed memory", cudaMemcpy(block, memory, 4, cudaMemcpyDeviceToDevice));
    show("free twice", cudaFree(block));
    show("address is reused", on_device<int>(256) == block);
    show("set past the end", cudaMemset(block, 0, 2048));

    int *again;
    CHECK(cudaMallocAsync(&block, 1024, stream));
    CHECK(cudaFreeAsync(block, stream));
    show("set freed pool memory", cudaMemsetAsync(block, 0, 4, stream));
    CHECK(cudaMallocAsync(&again, 1024, stream));
    show("pool address is reused", again == block);
}

void host_function()
{
    static int runtime, driver;
    static std::thread::id thread;
    CHECK(cudaLaunchHostFunc(
        nullptr,
        [](void *) {
            CUcontext context;
            driver = cuCtxGetCurrent(&context);
            runtime = cudaStreamQuery(nullptr);
            thread = std::this_thread::get_id();
        },
        nullptr));
    CHECK(cudaDeviceSynchronize());
    show("driver call in a host function", driver);
    show("runtime call in a host function", runtime);
    show("it ran on another thread", thread != std::this_thread::get_id());
}

// A wait-value holds one stream up, which shows what waits for it and when sources are read.
void held_stream()
{
    cudaStream_t stream = new_stream(cudaStreamDefault);
    int *gate = pinned<int>(1), *source = pinned<int>(1), pageable = 1, seen[2];
    cudaStream_t idle = new_stream(cudaStreamDefault);
    int *marker = on_device<int>(1);
    *gate = 0;
    *source = 1;
    show("wait-value", cuStreamWaitValue32(stream, (CUdeviceptr)gate, 1, 0));
    CHECK(cudaMemcpyAsync(memory, source, 4, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyAsync(memory + 1, &pageable, 4, cudaMemcpyHostToDevice, stream));
    *source = pageable = 2;
    show("query the held stream", cudaStreamQuery(stream));
    show("query the legacy stream", cudaStreamQuery(nullptr));
    CHECK(cudaMemsetAsync(marker, 0, 4, cudaStreamLegacy));
    show("query an idle blocking stream", cudaStreamQuery(idle));
    show("query a non-blocking stream", cudaStreamQuery(new_stream()));
    __atomic_store_n(gate, 1, __ATOMIC_SEQ_CST);
    CHECK(cudaMemcpy(seen, memory, sizeof seen, cudaMemcpyDeviceToHost));
    show("a pinned source is read late", seen[0] == 2);
    show("a pageable source is read early", seen[1] == 1);
}
} // namespace

int main()
{
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    memory = on_device<int>(2);
    kernels();
    handles_and_memory();
    host_function();
    held_stream();
    capture();
}
