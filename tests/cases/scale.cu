// One bug among much correct work, where a checker that forgets too soon would miss it.
#include <vector>

#include "scenario.h"

struct Large {
    char padding[4000];
    int *out;
};

__global__ void fill_large(Large large)
{
    large.out[threadIdx.x] = 1;
}

// what: Hundreds of streams each fill a word, and the reader waits for all but one.
// kind: race
// severity: error
SCENARIO(one_of_many_streams_is_not_joined)
{
    for (int i = 0; i < N; i++) {
        cudaStream_t worker = new_stream();
        clear(x + i, worker, sizeof(int));
        if (!bug || i != 3)
            order(worker, a);
        CHECK(cudaStreamDestroy(worker));
    }
    copy(y, x, a);
}

// what: Thousands of other operations and waits come between the two that race.
// kind: race
// severity: error
SCENARIO(much_work_lies_between_the_two)
{
    clear(x, a);
    for (int i = 0; i < 5000; i++) {
        clear(y + i % N, a, sizeof(int));
        clear(z, b);
        if (i % 100 == 0)
            finish(b);
    }
    if (!bug)
        order(a, b);
    copy(z, x, b);
}

// what: The first of a thousand pending uploads has its source overwritten.
// kind: host-buffer
// severity: error
SCENARIO(first_of_many_sources_changes)
{
    constexpr int UPLOADS = 1000;
    int *sources = pinned<int>(UPLOADS * N);
    for (int i = 0; i < UPLOADS; i++)
        copy(x, sources + i * N, a);
    if (!bug)
        finish(a);
    scribble(sources);
}

// what: A ring of staging slots is synchronized once a lap, or one slot too late.
// kind: host-buffer
// severity: error
SCENARIO(ring_of_staging_slots_wraps_early)
{
    constexpr int SLOTS = 8, WORDS = N / SLOTS;
    for (int i = 0; i < 10 * SLOTS; i++) {
        int *slot = host + i % SLOTS * WORDS;
        if (i % (SLOTS + bug) == 0)
            finish(a);
        scribble(slot, BYTES / SLOTS);
        copy(x, slot, a, BYTES / SLOTS);
    }
}

// what: Many other blocks come and go between a free and the use.
// kind: use-after-free
// severity: error
SCENARIO(free_lies_far_back)
{
    int *block;
    CHECK(cudaMallocAsync(&block, 64 * BYTES, a));
    int *fence;
    CHECK(cudaMallocAsync(&fence, BYTES, a));
    if (bug)
        CHECK(cudaFreeAsync(block, a));
    for (int i = 0; i < 500; i++) {
        int *other;
        CHECK(cudaMallocAsync(&other, 128 * BYTES, a));
        CHECK(cudaFreeAsync(other, a));
    }
    clear(block, a);
}

// what: The pointer is the last word of a 4 KB argument.
// kind: race
// severity: warning
SCENARIO(pointer_ends_a_large_struct)
{
    copy(x, host, a);
    fill_large<<<1, N, 0, bug ? b : a>>>(Large{{}, x});
}

// what: A graph has a hundred branches, and its last node depends on all but one.
// kind: race
// severity: error
SCENARIO(wide_graph_lacks_one_edge)
{
    cudaGraph_t graph;
    cudaGraphNode_t last;
    std::vector<cudaGraphNode_t> branches(100);
    CHECK(cudaGraphCreate(&graph, 0));
    for (size_t i = 0; i < branches.size(); i++) {
        const cudaMemsetParams set{x + i, 0, 0, sizeof(int), 1, 1};
        CHECK(cudaGraphAddMemsetNode(&branches[i], graph, nullptr, 0, &set));
    }
    CHECK(cudaGraphAddMemcpyNode1D(&last, graph, branches.data(), branches.size() - bug, y, x,
                                   BYTES, cudaMemcpyDefault));
    CHECK(cudaGraphLaunch(instantiated(graph), a));
}

// what: Threads take turns with one buffer through events, each on a stream of its own.
SCENARIO(threads_pass_a_buffer_around)
{
    static std::atomic<int> turn;
    constexpr int THREADS = 4;
    std::vector<std::thread> threads;
    for (int t = 0; t < THREADS; t++)
        threads.emplace_back([t] {
            for (int mine = t; mine < 400; mine += THREADS) {
                while (turn != mine)
                    std::this_thread::yield();
                CHECK(cudaStreamWaitEvent(cudaStreamPerThread, event));
                clear(x, cudaStreamPerThread);
                CHECK(cudaEventRecord(event, cudaStreamPerThread));
                turn++;
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

// what: Threads refill their own staging buffers while each synchronizes the whole device.
SCENARIO(threads_stage_their_own_uploads)
{
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([] {
            cudaStream_t stream = new_stream();
            for (int i = 0; i < 200; i++) {
                int *staging = pinned<int>(N), *target = on_device<int>(N);
                copy(target, staging, stream);
                CHECK(cudaDeviceSynchronize());
                scribble(staging);
                CHECK(cudaFreeHost(staging));
                CHECK(cudaFree(target));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}
