// Ordering mistakes whose timelines differ in shape. Usage: scenes SCENE...
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>
#include <streamsan.h>
#include <thread>

constexpr size_t BYTES = 1024;

static cudaStream_t producer, consumer;
static cudaEvent_t ready;
static char *shared, *spare, *result, *pinned;

static void produce()
{
    cudaMemsetAsync(shared, 1, BYTES, producer);
}

static void consume()
{
    cudaMemcpyAsync(result, shared, BYTES, cudaMemcpyDeviceToDevice, consumer); // <the reader>
}

static void keep_producer_busy(int calls)
{
    for (int i = 0; i < calls; i++)
        cudaMemsetAsync(spare, i, BYTES, producer);
}

static void record_too_early()
{
    keep_producer_busy(1);
    cudaEventRecord(ready, producer);
    produce();
    cudaStreamWaitEvent(consumer, ready);
    consume();
}

static void repeat_the_mistake()
{
    record_too_early();
    cudaDeviceSynchronize();
}

static void record_in_time()
{
    produce();
    cudaEventRecord(ready, producer);
    cudaStreamWaitEvent(consumer, ready);
    consume();
}

static void never_record()
{
    produce();
    cudaStreamWaitEvent(consumer, ready);
    consume();
}

static void synchronize_the_wrong_stream()
{
    produce();
    cudaStreamSynchronize(consumer);
    consume();
}

static void read_much_later(int calls)
{
    produce();
    keep_producer_busy(calls);
    consume();
}

// The earlier of two calls from one line is the one that conflicts.
static void write_two_buffers()
{
    for (char *buffer : {shared, spare})
        cudaMemsetAsync(buffer, 1, BYTES, producer);
    consume();
}

static void change_the_source()
{
    cudaMemcpyAsync(shared, pinned, BYTES, cudaMemcpyHostToDevice, producer);
    std::memset(pinned, 7, BYTES);
    cudaStreamSynchronize(producer);
}

static void read_too_soon()
{
    cudaMemcpyAsync(pinned, shared, BYTES, cudaMemcpyDeviceToHost, producer);
    cudaStreamSynchronize(consumer);
    static char copy[BYTES];
    for (size_t i = 0; i < BYTES; i++)
        copy[i] = static_cast<volatile char *>(pinned)[i];
    cudaStreamSynchronize(producer);
    std::fwrite(copy, 1, 0, stdout);
}

static void free_under_a_use()
{
    char *block;
    cudaMallocAsync(&block, BYTES, producer);
    cudaEventRecord(ready, producer);
    cudaStreamWaitEvent(consumer, ready);
    cudaMemsetAsync(block, 0, BYTES, consumer);
    cudaFreeAsync(block, producer);
}

// As PyTorch's allocator does when record_stream is missing.
static void recycle_a_block()
{
    const streamsan_interface *checker = streamsan_interface_();
    checker->cache_alloc(shared, BYTES / 2);
    cudaMemsetAsync(shared, 1, BYTES / 2, consumer);
    checker->cache_free(shared);
    checker->cache_alloc(shared, BYTES / 2);
    cudaMemsetAsync(shared, 2, BYTES / 2, producer);
}

static void race_inside_a_graph()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(producer, cudaStreamCaptureModeGlobal);
    cudaEventRecord(ready, producer);
    cudaStreamWaitEvent(consumer, ready);
    produce();
    consume();
    cudaEventRecord(ready, consumer);
    cudaStreamWaitEvent(producer, ready);
    cudaStreamEndCapture(producer, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, producer);
}

static void race_between_threads()
{
    std::thread([] { cudaMemsetAsync(shared, 1, BYTES, cudaStreamPerThread); }).join();
    cudaMemsetAsync(shared, 2, BYTES, cudaStreamPerThread);
}

static const struct {
    const char *name;
    void (*play)();
} scenes[] = {
    {"early-record", record_too_early},
    {"again", repeat_the_mistake},
    {"fixed", record_in_time},
    {"no-record", never_record},
    {"wrong-sync", synchronize_the_wrong_stream},
    {"far", [] { read_much_later(50); }},
    {"forgotten", [] { read_much_later(20000); }},
    {"loop", write_two_buffers},
    {"source", change_the_source},
    {"cpu", read_too_soon},
    {"free", free_under_a_use},
    {"recycle", recycle_a_block},
    {"graph", race_inside_a_graph},
    {"threads", race_between_threads},
};

int main(int argc, char **argv)
{
    cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking);
    cudaStreamCreate(&consumer);
    for (char **buffer : {&shared, &spare, &result})
        cudaMalloc(buffer, BYTES);
    cudaMallocHost(&pinned, BYTES);
    for (int i = 1; i < argc; i++) {
        cudaEventCreate(&ready);
        for (const auto &scene : scenes)
            if (std::strcmp(argv[i], scene.name) == 0)
                scene.play();
        cudaDeviceSynchronize();
    }
    return cudaGetLastError();
}
