/* Throws signals, forks and cancellations at threads that make CUDA calls, and then ends in one of
 * many ways. A seed picks all of that. The program is correct unless FAULT is set, and always ends
 * with status 0.
 * usage: chaos SEED */
#include "tests/hosts/host.h"

#include <cuda.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3, MOST_THROWS = 40, PATH_DEPTH = 8, SMALL_STACK = 64 << 10 };
enum { SIGNAL_IDLE = SIGALRM, SIGNAL_FORK = SIGUSR1, SIGNAL_END = SIGTERM };
enum ending { BY_EXIT, BY_ABRUPT_EXIT, BY_QUICK_EXIT, BY_EXEC, ENDINGS };

static struct worker {
    pthread_t thread;
    unsigned seed;
    CUstream streams[2];
    CUevent event;
    CUdeviceptr device;
    void *pinned;
    bool is_between_calls;
} workers[WORKERS];

static CUcontext context;
static enum ending ending;
static bool fault;

static unsigned below(unsigned *seed, unsigned limit)
{
    return (unsigned)rand_r(seed) % limit;
}

static void fork_and_wait(bool calls_cuda)
{
    pid_t child = fork();
    if (child == 0) {
        if (calls_cuda)
            cuStreamSynchronize(workers[0].streams[0]); /* it fails, but must not hang */
        _exit(0);
    }
    int state = 0;
    while (waitpid(child, &state, 0) < 0 && errno == EINTR)
        continue;
    if (state != 0)
        abort();
}

static void end(void)
{
    if (ending == BY_EXIT)
        exit(0);
    if (ending == BY_QUICK_EXIT)
        quick_exit(0);
    if (ending == BY_EXEC)
        execl("/bin/true", "true", NULL);
    _exit(0);
}

/* NOLINTBEGIN(bugprone-signal-handler): programs do this, and it works without the checker */
static void on_signal(int signal)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (signal == SIGNAL_FORK)
        fork_and_wait(false);
    if (signal == SIGNAL_END)
        end();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}
/* NOLINTEND(bugprone-signal-handler) */

/* None of these calls allocates in the stand-in, so a handler may fork in the middle of any. */
static void work(struct worker *worker)
{
    unsigned first = below(&worker->seed, 2);
    CUstream one = worker->streams[first], other = worker->streams[!first];
    MUST(cuMemcpyHtoDAsync(worker->device, worker->pinned, BUFFER_BYTES, one));
    MUST(cuEventRecord(worker->event, one));
    if (!fault)
        MUST(cuStreamWaitEvent(other, worker->event, 0));
    MUST(cuMemsetD8Async(worker->device, 0, BUFFER_BYTES, other));
    MUST(below(&worker->seed, 2) ? cuStreamSynchronize(other) : cuCtxSynchronize());
}

/* Each `path` is another backtrace, so that the checker keeps meeting new ones. */
// NOLINTNEXTLINE(misc-no-recursion)
static OWN_FRAME void work_along(struct worker *worker, unsigned path)
{
    if (path <= 1)
        work(worker);
    else if (path & 1)
        work_along(worker, path >> 1); // NOLINT(bugprone-branch-clone): it returns elsewhere
    else
        work_along(worker, path >> 1);
}

static void mask_signals(int how)
{
    sigset_t all;
    sigemptyset(&all);
    sigaddset(&all, SIGNAL_FORK);
    sigaddset(&all, SIGNAL_END);
    pthread_sigmask(how, &all, NULL);
}

/* The thread must be cancelled here, and nowhere inside a CUDA call. */
static void *keep_working(void *argument)
{
    struct worker *worker = argument;
    MUST(cuCtxSetCurrent(context));
    MUST(cuCtxSynchronize());
    for (;;) {
        mask_signals(SIG_UNBLOCK);
        for (int i = 0; i < 8; i++)
            work_along(worker, below(&worker->seed, 1 << PATH_DEPTH));
        mask_signals(SIG_BLOCK);
        worker->is_between_calls = true;
        pthread_testcancel();
        worker->is_between_calls = false;
    }
    return NULL;
}

static void start(struct worker *worker, unsigned *seed)
{
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes));
    if (below(seed, 2))
        MUST(pthread_attr_setstacksize(&attributes, SMALL_STACK));
    worker->seed = (unsigned)rand_r(seed);
    worker->is_between_calls = false;
    MUST(pthread_create(&worker->thread, &attributes, keep_working, worker));
}

static void *keep_forking(void *unused)
{
    for (;;)
        fork_and_wait(true);
    return unused;
}

static void throw(struct worker * worker, unsigned *seed)
{
    switch (below(seed, 5)) {
    case 0:
        MUST(pthread_kill(worker->thread, SIGNAL_IDLE));
        break;
    case 1:
    case 2:
        MUST(pthread_kill(worker->thread, SIGNAL_FORK));
        break;
    case 3:
        fork_and_wait(true);
        break;
    default:
        MUST(pthread_cancel(worker->thread));
        MUST(pthread_join(worker->thread, NULL));
        MUST(!worker->is_between_calls);
        start(worker, seed);
    }
}

static void set_up(struct worker *worker)
{
    MUST(cuStreamCreate(&worker->streams[0], CU_STREAM_NON_BLOCKING));
    MUST(cuStreamCreate(&worker->streams[1], CU_STREAM_NON_BLOCKING));
    MUST(cuEventCreate(&worker->event, CU_EVENT_DISABLE_TIMING));
    MUST(cuMemAlloc(&worker->device, BUFFER_BYTES));
    MUST(cuMemAllocHost(&worker->pinned, BUFFER_BYTES));
    work(worker);
    MUST(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
    unsigned seed = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    fault = getenv("FAULT");
    ending = below(&seed, ENDINGS);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (const int *signal = (const int[]){SIGNAL_IDLE, SIGNAL_FORK, SIGNAL_END, 0}; *signal;)
        MUST(sigaction(*signal++, &action, NULL));
    mask_signals(SIG_BLOCK);

    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    for (int i = 0; i < WORKERS; i++)
        set_up(&workers[i]);
    for (int i = 0; i < WORKERS; i++)
        start(&workers[i], &seed);
    pthread_t forker;
    if (below(&seed, 2))
        MUST(pthread_create(&forker, NULL, keep_forking, NULL));

    for (unsigned throws = below(&seed, MOST_THROWS); throws; throws--) {
        usleep(below(&seed, 500));
        throw(&workers[below(&seed, WORKERS)], &seed);
    }
    if (below(&seed, 3) == 0)
        end();
    MUST(pthread_kill(workers[0].thread, SIGNAL_END));
    for (;;)
        pause();
}
