// Races that usually go the right way. Each prints "got X, want Y".
#include "tests/intrusive/scenario.h"

#include <chrono>

__global__ void set(int *cell, int value)
{
    *cell = value;
}

__global__ void copy(const int *in, int *out)
{
    *out = *in;
}

__global__ void pause_briefly()
{
    for (long long start = clock64(); clock64() - start < 1'000'000;) {
    }
}

// Long enough for a small kernel or copy to finish, were nothing in its way.
static void work_on_the_host()
{
    using clock = std::chrono::steady_clock;
    for (auto end = clock::now() + std::chrono::microseconds(200); clock::now() < end;) {
    }
}

static void report(int got, int want)
{
    std::printf("got %d, want %d\n", got, want);
}

struct Setup {
    cudaStream_t first = new_stream(), second = new_stream();
    int *cell = zeroed<int>(2), *result = cell + 1;

    Setup()
    {
        preload(set, copy, pause_briefly);
    }
};

static void read_after_write(bool bug)
{
    Setup s;
    set<<<1, 1, 0, s.first>>>(s.cell, 1);
    if (!bug)
        order(s.first, s.second);
    work_on_the_host();
    copy<<<1, 1, 0, s.second>>>(s.cell, s.result);
    report(fetch(s.result), 1);
}

static void write_after_read(bool bug)
{
    Setup s;
    copy<<<1, 1, 0, s.second>>>(s.cell, s.result);
    if (!bug)
        order(s.second, s.first);
    work_on_the_host();
    CHECK(cudaMemsetAsync(s.cell, 1, 1, s.first));
    report(fetch(s.result), 0);
}

// Here it is the later call that must run first.
static void producer_submitted_last(bool bug)
{
    Setup s;
    auto produce = [&] { set<<<1, 1, 0, s.second>>>(s.cell, 1); };
    if (!bug) {
        produce();
        order(s.second, s.first);
    }
    pause_briefly<<<1, 1, 0, s.first>>>();
    copy<<<1, 1, 0, s.first>>>(s.cell, s.result);
    if (bug)
        produce();
    report(fetch(s.result), 1);
}

static void after_a_long_loop(bool bug)
{
    Setup s;
    for (int i = 0; i < 500; i++) {
        set<<<1, 1>>>(s.result, i);
        CHECK(cudaDeviceSynchronize());
    }
    read_after_write(bug);
}

static void source_reused_early(bool bug)
{
    Setup s;
    int *staging = pinned<int>(1);
    *staging = 1;
    CHECK(cudaMemcpyAsync(s.cell, staging, sizeof(int), cudaMemcpyDefault, s.first));
    if (!bug)
        CHECK(cudaStreamSynchronize(s.first));
    work_on_the_host();
    *(volatile int *)staging = 2;
    report(fetch(s.cell), 1);
}

// No kernel is loaded beforehand, as in a program's first pass.
static void first_launches(bool bug)
{
    cudaStream_t first = new_stream(), second = new_stream();
    int *cell = zeroed<int>(2);
    set<<<1, 1, 0, first>>>(cell, 1);
    if (!bug)
        order(first, second);
    copy<<<1, 1, 0, second>>>(cell, cell + 1);
    report(fetch(cell + 1), 1);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(read_after_write),        SCENARIO(write_after_read),
        SCENARIO(producer_submitted_last), SCENARIO(after_a_long_loop),
        SCENARIO(source_reused_early),     SCENARIO(first_launches),
    };
    return run_scenario(scenarios, argc, argv);
}
