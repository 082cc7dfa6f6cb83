// A program of named scenarios, each run as `./program NAME bug|fix`.
#pragma once
#include "tests/cases/case.h"

#include <initializer_list>

struct Scenario {
    const char *name;
    void (*run)(bool bug);
};
#define SCENARIO(function)                                                                         \
    Scenario                                                                                       \
    {                                                                                              \
#function, function                                                                        \
    }

template <size_t N> int run_scenario(const Scenario (&scenarios)[N], int argc, char **argv)
{
    for (const Scenario &scenario : scenarios) {
        if (argc == 3 && !std::strcmp(argv[1], scenario.name)) {
            scenario.run(want_bug(argc - 1, argv + 1));
            return TOLERATE(cudaGetLastError()) && TOLERATE(cudaDeviceSynchronize()) ? 0 : 1;
        }
    }
    std::fprintf(stderr, "usage: %s SCENARIO bug|fix\n", argv[0]);
    return 64;
}

inline void order(cudaStream_t first, cudaStream_t second)
{
    cudaEvent_t event = new_event();
    CHECK(cudaEventRecord(event, first));
    CHECK(cudaStreamWaitEvent(second, event));
}

template <class T> T *zeroed(size_t count)
{
    T *memory = on_device<T>(count);
    CHECK(cudaMemset(memory, 0, count * sizeof(T)));
    CHECK(cudaDeviceSynchronize());
    return memory;
}

template <class T> T fetch(const T *source)
{
    T value;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&value, source, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

template <class Body>
cudaGraphExec_t capture(cudaStream_t stream, Body body,
                        cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, mode));
    body();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

// A kernel's first launch loads it, which waits for those that are running.
template <class... Kernels> void preload(Kernels... kernels)
{
    cudaFuncAttributes attributes;
    for (const void *kernel : {(const void *)kernels...})
        CHECK(cudaFuncGetAttributes(&attributes, kernel));
}
