// For files that hold many small cases: `./file SCENARIO... bug|fix` runs those named.
#pragma once
#include <atomic>
#include <csignal>
#include <cuda.h>
#include <thread>
#include <unistd.h>

#include "case.h"

constexpr int N = 256;
constexpr size_t BYTES = N * sizeof(int);

// What every scenario starts with. None of it has any work pending.
static bool bug;
static cudaStream_t a, b, c; // non-blocking
static cudaEvent_t event;
static int *x, *y, *z;    // N each, on the device
static int *host, *host2; // N each, pinned
static int pageable[N];

// A call of either API. Only the bug may make it fail.
#define CALL(call)                                                                                 \
    do {                                                                                           \
        if (!succeeded(cudaError_t(call), #call, __LINE__) && !bug)                                \
            std::exit(2);                                                                          \
    } while (0)

struct Scenario {
    const char *name;
    void (*run)();
    const Scenario *next;
    static inline const Scenario *all;

    Scenario(const char *name, void (*run)()) : name(name), run(run), next(all)
    {
        all = this;
    }
};

#define SCENARIO(name)                                                                             \
    __attribute__((noinline)) static void name();                                                  \
    static const Scenario name##_entry(#name, name);                                               \
    static void name()

inline void need_two_devices()
{
    int count = 0;
    CHECK(cudaGetDeviceCount(&count));
    if (count < 2)
        std::exit(77); // skipped
}

inline cudaStream_t blocking_stream()
{
    return new_stream(cudaStreamDefault);
}

inline void clear(void *memory, cudaStream_t stream, size_t bytes = BYTES)
{
    CALL(cudaMemsetAsync(memory, 0, bytes, stream));
}

inline void copy(void *to, const void *from, cudaStream_t stream, size_t bytes = BYTES)
{
    CALL(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

inline void finish(cudaStream_t stream)
{
    CALL(cudaStreamSynchronize(stream));
}

// Puts later work on `then` after what `first` holds now.
inline void order(cudaStream_t first, cudaStream_t then)
{
    CALL(cudaEventRecord(event, first));
    CALL(cudaStreamWaitEvent(then, event));
}

inline void scribble(void *memory, size_t bytes = BYTES)
{
    static std::atomic<int> pattern;
    std::memset(memory, ++pattern % 255 + 1, bytes);
}

template <class Action> void on_thread(Action action)
{
    std::thread(action).join();
}

template <class Record> cudaGraph_t captured(cudaStream_t stream, Record record)
{
    cudaGraph_t graph = nullptr;
    CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    record();
    CALL(cudaStreamEndCapture(stream, &graph));
    return graph;
}

inline cudaGraphExec_t instantiated(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph));
    return exec;
}

// A signal between host threads, which the checker cannot see.
struct Signal {
    std::atomic<bool> raised{false};

    static void CUDART_CB raise(void *signal)
    {
        static_cast<Signal *>(signal)->raised = true;
    }
    static void CUDART_CB await(void *signal)
    {
        while (!static_cast<Signal *>(signal)->raised.exchange(false))
            std::this_thread::yield();
    }
};

// For a bug that may crash, hang or corrupt the driver: the process ends with the action.
template <class Action> void last_act(Action action)
{
    if (!bug)
        return action();
    for (int signal : {SIGSEGV, SIGALRM})
        std::signal(signal, [](int) { _exit(0); });
    alarm(10);
    action();
    _exit(0);
}

inline void run_scenario(const char *name)
{
    const Scenario *chosen = Scenario::all;
    while (chosen && std::strcmp(chosen->name, name) != 0)
        chosen = chosen->next;
    if (!chosen) {
        std::fprintf(stderr, "no scenario named %s\n", name);
        std::exit(64);
    }
    a = new_stream(), b = new_stream(), c = new_stream();
    event = new_event();
    x = on_device<int>(N), y = on_device<int>(N), z = on_device<int>(N);
    host = pinned<int>(N), host2 = pinned<int>(N);
    chosen->run();
    CALL(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        std::fprintf(stderr, "usage: %s SCENARIO... bug|fix\n", argv[0]);
        return 64;
    }
    bug = want_bug(2, argv + argc - 2);
    for (int i = 1; i < argc - 1; i++)
        run_scenario(argv[i]);
    return 0;
}
