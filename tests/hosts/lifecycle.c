/* CUDA calls at the awkward moments of a process's life. */
#include "tests/hosts/host.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdatomic.h>
#include <streamsan.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, FORKS = 20, CHILD_SECONDS = 20 };

static void plain(char **arguments)
{
    (void)arguments;
    fill_with_runtime();
}

static void idle(char **arguments)
{
    (void)arguments;
}

static void after_main(char **arguments)
{
    (void)arguments;
    void *warm = NULL;
    MUST(cudaMalloc(&warm, 1)); /* so that the runtime's own exit handler runs after this one */
    atexit(fill_with_runtime);
}

static void *fill_on_thread(void *unused)
{
    fill_with_runtime();
    return unused;
}

static void threads(char **arguments)
{
    (void)arguments;
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_create(&workers[i], NULL, fill_on_thread, NULL));
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_join(workers[i], NULL));
}

static int status_of(pid_t child)
{
    int state = 0;
    MUST(waitpid(child, &state, 0) != child);
    return WIFEXITED(state) ? WEXITSTATUS(state) : -WTERMSIG(state);
}

static void fork_first(char **arguments)
{
    (void)arguments;
    pid_t child = fork();
    if (child == 0) {
        fill_with_runtime();
        _exit(0);
    }
    printf("child: %d\n", status_of(child));
}

/* With an argument, the child goes on to use CUDA, on which the real driver may crash. */
static void fork_later(char **arguments)
{
    fill_with_runtime();
    pid_t child = fork();
    if (child == 0) {
        printf("errors in the child: %zu\n", streamsan_error_count());
        if (!arguments[0])
            _exit(0);
        cuStreamSynchronize(CU_STREAM_PER_THREAD);
        exit(0);
    }
    printf("child: %d\n", status_of(child));
}

static void fork_and_exec(char **arguments)
{
    (void)arguments;
    MUST(cudaFree(NULL));
    pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", "lifecycle", "plain", NULL);
        _exit(EXIT_FAILURE);
    }
    printf("child: %d\n", status_of(child));
}

static void exec_after_work(char **arguments)
{
    (void)arguments;
    fill_with_runtime();
    MUST(execl("/proc/self/exe", "lifecycle", "idle", NULL));
}

static atomic_bool forks_done;

static void *keep_calling(void *unused)
{
    void *device = NULL;
    MUST(cudaMalloc(&device, BUFFER_BYTES));
    while (!forks_done) {
        MUST(cudaMemsetAsync(device, 0, BUFFER_BYTES, CHOSEN_STREAM));
        MUST(cudaStreamSynchronize(cudaStreamPerThread));
    }
    return unused;
}

/* A child that inherits a held lock hangs at its first call. The call itself may fail. */
static void fork_while_busy(char **arguments)
{
    (void)arguments;
    pthread_t workers[THREADS];
    fill_with_runtime();
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_create(&workers[i], NULL, keep_calling, NULL));
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(CHILD_SECONDS);
            cuStreamSynchronize(CU_STREAM_PER_THREAD);
            _exit(0);
        }
        MUST(status_of(child));
    }
    forks_done = 1;
    for (int i = 0; i < THREADS; i++)
        MUST(pthread_join(workers[i], NULL));
}

/* Leaves a stream, an event and memory behind, whose handles the next round may be given again. */
static void leave_work_pending(void)
{
    void *device = NULL;
    cudaStream_t stream = NULL;
    cudaEvent_t event = NULL;
    MUST(cudaMalloc(&device, BUFFER_BYTES));
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cudaEventCreate(&event));
    MUST(cudaMemsetAsync(device, 0, BUFFER_BYTES, stream));
    MUST(cudaEventRecord(event, stream));
}

static void reset(char **arguments)
{
    (void)arguments;
    for (int round = 0; round < 2; round++) {
        leave_work_pending();
        MUST(cudaDeviceReset());
    }
    fill_with_runtime();
}

static void devices(char **arguments)
{
    (void)arguments;
    int count = 0;
    MUST(cudaGetDeviceCount(&count));
    for (int device = 0; device < count; device++) {
        MUST(cudaSetDevice(device));
        leave_work_pending();
        fill_with_runtime();
    }
}

static CUcontext new_context(void)
{
    CUcontext context = NULL;
#if CUDA_VERSION >= 13000
    MUST(cuCtxCreate(&context, NULL, 0, 0));
#else
    MUST(cuCtxCreate(&context, 0, 0));
#endif
    return context;
}

static void contexts(char **arguments)
{
    (void)arguments;
    MUST(cuInit(0));
    CUcontext first = new_context();
    CUstream stream = NULL;
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUcontext second = new_context();
    fill_with_driver();
    MUST(cuCtxDestroy(second));
    MUST(cuCtxSetCurrent(first));
    MUST(cuStreamSynchronize(stream)); /* it outlives the other context */
    MUST(cuCtxDestroy(first));
}

static void overflow_heap(char **arguments)
{
    fill_with_runtime();
    volatile char *block = malloc(1);
    block[strlen(arguments[0])] = 0;
    free((void *)block);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"plain", plain},
        {"idle", idle},
        {"after_main", after_main},
        {"threads", threads},
        {"fork_first", fork_first},
        {"fork_later", fork_later},
        {"fork_and_exec", fork_and_exec},
        {"exec_after_work", exec_after_work},
        {"fork_while_busy", fork_while_busy},
        {"reset", reset},
        {"devices", devices},
        {"contexts", contexts},
        {"overflow_heap", overflow_heap},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
