/* What a program could notice of the checker: results, errno, captures, waits and unwinding. */
#include "tests/hosts/host.h"

#include <cerrno>
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void touch(unsigned char *bytes)
{
    bytes[0] = 1;
}

static unsigned char *new_buffer()
{
    void *device = nullptr;
    MUST(cudaMalloc(&device, BUFFER_BYTES));
    return static_cast<unsigned char *>(device);
}

static cudaStream_t new_stream()
{
    cudaStream_t stream = nullptr;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void launch(char **)
{
    touch<<<1, 1, 0, CHOSEN_STREAM>>>(new_buffer());
    MUST(cudaGetLastError());
    MUST(cudaDeviceSynchronize());
    puts("launched");
}

/* Reporting a first finding opens files and libraries, any of which could disturb these three. */
static void error_state(char **)
{
    unsigned char *device = new_buffer();
    MUST(cudaMemsetAsync(device, 0, BUFFER_BYTES));
    printf("bad device: %d\n", cudaSetDevice(-1));
    MUST(dlopen("/no/such/library.so", RTLD_NOW) != nullptr);
    cudaStream_t stream = CHOSEN_STREAM;
    errno = EDOM;
    MUST(cudaMemsetAsync(device, 0, BUFFER_BYTES, stream));
    printf("errno: %d\n", errno);
    const char *message = dlerror();
    printf("dlerror: %s\n", message ? message : "none");
    printf("dlerror again: %s\n", dlerror() ? "some" : "none");
    printf("last error: %d\n", cudaGetLastError());
    printf("last error again: %d\n", cudaGetLastError());
}

/* The streams are first used, and a first finding is made, while a global capture is open. */
static void capture(char **)
{
    unsigned char *captured = new_buffer(), *other = new_buffer(), *third = new_buffer();
    cudaStream_t origin = new_stream(), bystander = new_stream();
    cudaGraph_t graph = nullptr;
    MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    MUST(cudaMemsetAsync(captured, 0, BUFFER_BYTES, origin));
    touch<<<1, 1, 0, origin>>>(captured);
    MUST(cudaMemsetAsync(other, 0, BUFFER_BYTES, bystander));
    if (getenv("FAULT"))
        MUST(cudaMemsetAsync(third, 0, BUFFER_BYTES, cudaStreamLegacy));
    MUST(cudaStreamEndCapture(origin, &graph));
    puts("captured");
}

static sem_t gate_reached, gate_open;

static void gate(void *)
{
    sem_post(&gate_reached);
    sem_wait(&gate_open);
}

static void *wait_behind_gate(void *stream)
{
    MUST(cudaLaunchHostFunc(static_cast<cudaStream_t>(stream), gate, nullptr));
    MUST(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
    return nullptr;
}

/* One thread's wait can end only after another thread's call has returned. */
static void call_during_wait(char **)
{
    enum { TIME_TO_ENTER_WAIT_US = 100000 };
    unsigned char *device = new_buffer();
    MUST(cudaMemset(device, 0, BUFFER_BYTES));
    MUST(cudaDeviceSynchronize());
    sem_init(&gate_reached, 0, 0);
    sem_init(&gate_open, 0, 0);
    pthread_t waiter;
    MUST(pthread_create(&waiter, nullptr, wait_behind_gate, new_stream()));
    sem_wait(&gate_reached);
    usleep(TIME_TO_ENTER_WAIT_US);
    MUST(cudaMemsetAsync(device, 0, BUFFER_BYTES, CHOSEN_STREAM));
    sem_post(&gate_open);
    MUST(pthread_join(waiter, nullptr));
    puts("both finished");
}

struct announcer {
    ~announcer()
    {
        puts("destructor ran");
    }
};

static void *exit_thread(void *device)
{
    announcer local;
    MUST(cudaMemsetAsync(device, 0, BUFFER_BYTES, CHOSEN_STREAM));
    pthread_exit(nullptr);
}

static void unwinding(char **)
{
    pthread_t thread;
    MUST(pthread_create(&thread, nullptr, exit_thread, new_buffer()));
    MUST(pthread_join(thread, nullptr));
    Dl_info provider;
    MUST(!dladdr(dlsym(RTLD_DEFAULT, "_Unwind_Resume"), &provider));
    printf("unwinder: %s\n", provider.dli_fname);
    printf("libunwind is global: %d\n", dlsym(RTLD_DEFAULT, "unw_backtrace") != nullptr);
}

static pthread_t main_thread;
static unsigned char *registered;

static void wait_for_main()
{
    MUST(pthread_join(main_thread, nullptr));
    usleep(20000); /* the kernel wakes us just before the thread lets go of the process's memory */
}

static void *begin_upload()
{
    registered = static_cast<unsigned char *>(calloc(1, BUFFER_BYTES));
    MUST(cudaHostRegister(registered, BUFFER_BYTES, 0));
    cudaStream_t stream = new_stream();
    MUST(cudaMemcpyAsync(new_buffer(), registered, BUFFER_BYTES, cudaMemcpyHostToDevice, stream));
    return stream;
}

static void *finish_upload(void *stream)
{
    wait_for_main();
    if (!stream)
        stream = begin_upload();
    if (getenv("FAULT"))
        registered[0]++;
    MUST(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
    exit(0);
}

/* Once the main thread has ended, the process's id no longer leads to its memory. */
static void upload_outlives_main(char **arguments)
{
    void *stream = strcmp(arguments[0], "begun-before") == 0 ? begin_upload() : nullptr;
    pthread_t thread;
    main_thread = pthread_self();
    MUST(pthread_create(&thread, nullptr, finish_upload, stream));
    pthread_exit(nullptr);
}

/* Some calls crash inside CUDA, with or without us. A new child then goes on with the next. */
static int *calls_started, calls_passed;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (calls_passed++ == *calls_started) {                                                    \
            ++*calls_started;                                                                      \
            puts(#call);                                                                           \
            printf("  gave %d\n", static_cast<int>(call));                                         \
        }                                                                                          \
    } while (0)

/* Converts to a pointer of any type. */
struct bad_pointer {
    unsigned long value;
    template <typename T> operator T *() const
    {
        return reinterpret_cast<T *>(value);
    }
};

static void try_driver_calls(bad_pointer bad, CUdeviceptr address)
{
    TRY(cuLaunchKernel(bad, 1, 1, 1, 1, 1, 1, 0, nullptr, bad, nullptr));
    TRY(cuLaunchKernelEx(bad, nullptr, nullptr, nullptr));
    TRY(cuMemcpy2DAsync(bad, nullptr));
    TRY(cuMemcpy3DAsync(bad, nullptr));
    TRY(cuMemcpyHtoDAsync(address, bad, 0, nullptr));
    TRY(cuMemAlloc(bad, 0));
    TRY(cuStreamCreate(bad, ~0U));
    TRY(cuStreamEndCapture(nullptr, bad));
    TRY(cuStreamBatchMemOp(nullptr, 1, bad, 0));
    TRY(cuGraphInstantiateWithParams(bad, nullptr, bad));
    TRY(cuGetProcAddress("cuMemsetD8Async", bad, 1 << 30, 0, nullptr));
}

static void try_runtime_calls(bad_pointer bad, void *device)
{
    void *const memory = bad;
    TRY(cudaMemcpyAsync(device, memory, BUFFER_BYTES, cudaMemcpyHostToDevice));
    TRY(cudaMemcpyAsync(memory, device, BUFFER_BYTES, cudaMemcpyDeviceToHost));
    TRY(cudaMemcpyAsync(device, device, ~0UL, cudaMemcpyDeviceToDevice));
    TRY(cudaMemsetAsync(memory, 0, BUFFER_BYTES));
    TRY(cudaMemsetAsync(device, 0, BUFFER_BYTES, bad));
    TRY(cudaLaunchKernel(static_cast<const void *>(memory), 1, 1, nullptr, 0, nullptr));
    /* An empty grid: unlike a driver, the stand-in would accept these arguments unread. */
    TRY(cudaLaunchKernel(reinterpret_cast<const void *>(touch), 0, 1, bad, 0, nullptr));
    TRY(cudaLaunchKernelExC(bad, nullptr, nullptr));
    TRY(cudaEventRecord(bad));
    TRY(cudaStreamWaitEvent(nullptr, bad));
    TRY(cudaStreamDestroy(bad));
    TRY(cudaGraphLaunch(bad, nullptr));
    TRY(cudaFree(memory));
    TRY(cudaFreeAsync(memory, nullptr));
    TRY(cudaLaunchHostFunc(nullptr, nullptr, nullptr));
}

static void bad_arguments(char **arguments)
{
    const bad_pointer bad = {strtoul(arguments[0], nullptr, 0)};
    calls_started = static_cast<int *>(
        mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    for (int state = 0, before = 0; fork() != 0; before = *calls_started) {
        MUST(wait(&state) < 0);
        if (!WIFSIGNALED(state))
            return;
        printf("  died of signal %d\n", WTERMSIG(state));
        MUST(*calls_started == before);
    }
    void *device = new_buffer();
    try_driver_calls(bad, reinterpret_cast<CUdeviceptr>(device));
    try_runtime_calls(bad, device);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {
        {"launch", launch},
        {"error_state", error_state},
        {"capture", capture},
        {"call_during_wait", call_during_wait},
        {"unwinding", unwinding},
        {"bad_arguments", bad_arguments},
        {"upload_outlives_main", upload_outlives_main},
        {nullptr, nullptr},
    };
    return run_scenario(scenarios, argc, argv);
}
