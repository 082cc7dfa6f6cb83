/* Launches enough in a row for the checker to start its clerk. With FAULT, one late launch races.
 */
#include "tests/hosts/host.h"

#include <csignal>
#include <glob.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SEGMENT_BYTES = 8 << 20, LAUNCHES = 5000, PATIENCE_MS = 5000 };

static volatile sig_atomic_t signals_handled;

__global__ void fill(int *value)
{
    *value = 1;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream = nullptr;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static int *new_segment()
{
    int *segment = nullptr;
    MUST(cudaMalloc(&segment, SEGMENT_BYTES));
    return segment + SEGMENT_BYTES / 2 / sizeof *segment;
}

static OWN_FRAME void launch_streak()
{
    int *own = new_segment(), *shared = new_segment();
    cudaStream_t stream = new_stream(), other = new_stream();
    MUST(cudaMemsetAsync(shared, 0, sizeof *shared, other));
    if (!getenv("FAULT"))
        MUST(cudaStreamSynchronize(other));
    for (int i = 0; i < LAUNCHES; i++)
        fill<<<1, 1, 0, stream>>>(i == LAUNCHES - 2 ? shared : own);
}

static int count_clerks()
{
    glob_t names;
    int count = 0;
    MUST(glob("/proc/self/task/*/comm", 0, nullptr, &names));
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32];
        FILE *file = fopen(names.gl_pathv[i], "r");
        if (!file)
            continue;
        count += fgets(name, sizeof name, file) && strcmp(name, "streamsan\n") == 0;
        fclose(file);
    }
    globfree(&names);
    return count;
}

static void count(char **)
{
    MUST(cudaDeviceSynchronize());
    printf("before: %d\n", count_clerks());
    int seen = 0;
    for (int tries = 0; tries < 20 && !seen; tries++) {
        launch_streak();
        seen = count_clerks();
    }
    printf("during: %d\n", seen);
    for (int waited = 0; waited < PATIENCE_MS && count_clerks(); waited++)
        usleep(1000);
    printf("after: %d\n", count_clerks());
}

static void count_signal(int)
{
    signals_handled = signals_handled + 1;
}

/* CUDA's own threads start with the signal blocked, but not the clerk's maker. */
static void blocked_signal(char **)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGXCPU);
    MUST(signal(SIGXCPU, count_signal) == SIG_ERR);
    MUST(pthread_sigmask(SIG_BLOCK, &one, nullptr));
    fill<<<1, 1, 0, new_stream()>>>(new_segment());
    MUST(pthread_sigmask(SIG_UNBLOCK, &one, nullptr));
    launch_streak();
    MUST(pthread_sigmask(SIG_BLOCK, &one, nullptr));
    MUST(kill(getpid(), SIGXCPU));
    usleep(10000);
    printf("handled: %d\n", static_cast<int>(signals_handled));
}

static void fork_child(char **)
{
    launch_streak();
    if (fork() == 0)
        _exit(EXIT_SUCCESS);
    int status = -1;
    MUST(wait(&status) < 0);
    printf("child: %d\n", status);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {
        {"count", count},
        {"blocked_signal", blocked_signal},
        {"fork", fork_child},
        {nullptr, nullptr},
    };
    return run_scenario(scenarios, argc, argv);
}
