// what: A stream callback returns a block to an arena whose free path may call cudaFree, although
// host callbacks must make no CUDA calls.
// kind: callback
// severity: error
// culprit: arena_release_unused
// nvcc:
// expect:
#include "tests/cases/case.h"
#include <atomic>
#include <csignal>
#include <unistd.h>
constexpr int N = 256;

struct Arena {
    bool trim_on_free;
    std::atomic<int *> unused{nullptr};
};
struct Lease {
    Arena *arena;
    int *block;
};

__attribute__((noinline)) void arena_release_unused(Arena &a)
{
    if (int *block = a.unused.exchange(nullptr))
        TOLERATE(cudaFree(block));
}

int *arena_alloc(Arena &a)
{
    if (!a.trim_on_free)
        arena_release_unused(a); // fix: trim here, on an application thread
    return on_device<int>(N);
}

void CUDART_CB return_lease(void *p)
{
    Lease *lease = static_cast<Lease *>(p);
    lease->arena->unused = lease->block;
    if (lease->arena->trim_on_free)
        arena_release_unused(*lease->arena);
}

__global__ void flux(int *temp)
{
    temp[threadIdx.x] = threadIdx.x;
}

int main(int argc, char **argv)
{
    const bool bug = want_bug(argc, argv);
    cudaStream_t s = new_stream();
    Arena arena{bug};
    Lease lease{&arena, arena_alloc(arena)};
    if (bug) { // an error return is expected, but CUDA may deadlock instead: never hang
        std::signal(SIGALRM, [](int) { _exit(write(2, "deadlock\n", 9) < 0); });
        alarm(10);
    }

    flux<<<1, N, 0, s>>>(lease.block);
    CHECK(cudaLaunchHostFunc(s, return_lease, &lease));
    CHECK(cudaStreamSynchronize(s));
    CHECK(cudaFree(arena_alloc(arena)));
    return 0;
}
