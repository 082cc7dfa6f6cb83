// Mistakes that are met in many ways, and different ones that look alike.
// Usage: mistakes bug|fix SCENE...
#include <cstring>
#include <cuda_runtime.h>
#include <initializer_list>
#include <streamsan.h>

#ifdef MOVE_LINES
#line 500
#endif

constexpr size_t BYTES = 256;

static bool fixed;
static cudaStream_t producer, consumer;
static char *a, *b, *c, *out, *pinned;

static void wait_if_fixed(cudaStream_t stream)
{
    if (fixed)
        cudaStreamSynchronize(stream);
}

static void write_then_read(char *buffer)
{
    cudaMemsetAsync(buffer, 1, BYTES, producer);
    wait_if_fixed(producer);
    cudaMemcpyAsync(out, buffer, BYTES, cudaMemcpyDefault, consumer);
    cudaDeviceSynchronize();
}

static void first_caller()
{
    write_then_read(a);
}

static void second_caller()
{
    write_then_read(b);
    write_then_read(c);
}

static void one_wait_for_three_buffers()
{
    cudaMemsetAsync(a, 1, BYTES, producer);
    cudaMemsetAsync(b, 1, BYTES, producer);
    cudaMemsetAsync(c, 1, BYTES, producer);
    wait_if_fixed(producer);
    cudaMemcpyAsync(out, a, BYTES, cudaMemcpyDefault, consumer);
    cudaMemcpyAsync(out, b, BYTES, cudaMemcpyDefault, consumer);
    cudaMemcpyAsync(out, c, BYTES, cudaMemcpyDefault, consumer);
}

static void join(cudaStream_t from, cudaStream_t to)
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event, from);
    cudaStreamWaitEvent(to, event);
}

// Two waits are missing: one for `a` and `b`, and one for `c`.
static void branches_of_a_graph()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(consumer, cudaStreamCaptureModeGlobal);
    join(consumer, producer);
    cudaMemsetAsync(a, 1, BYTES, producer);
    cudaMemsetAsync(b, 1, BYTES, producer);
    if (fixed)
        join(producer, consumer);
    cudaMemcpyAsync(out, a, BYTES, cudaMemcpyDefault, consumer);
    cudaMemcpyAsync(out, b, BYTES, cudaMemcpyDefault, consumer);
    cudaMemsetAsync(c, 1, BYTES, producer);
    if (fixed)
        join(producer, consumer);
    cudaMemcpyAsync(out, c, BYTES, cudaMemcpyDefault, consumer);
    join(producer, consumer);
    cudaStreamEndCapture(consumer, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphDestroy(graph);
    cudaGraphLaunch(executable, consumer);
}

static void stray_call()
{
    cudaMemsetAsync(a, 1, BYTES, producer);
    cudaMemcpyAsync(b, a, BYTES, cudaMemcpyDefault, fixed ? producer : cudaStreamLegacy);
    cudaMemcpyAsync(out, b, BYTES, cudaMemcpyDefault, producer);
}

static void in_one_function(bool second_too)
{
    cudaMemsetAsync(a, 1, BYTES, producer);
    wait_if_fixed(producer);
    cudaMemcpyAsync(out, a, BYTES, cudaMemcpyDefault, consumer);
    if (!second_too)
        return;
    cudaMemsetAsync(b, 1, BYTES, producer);
    wait_if_fixed(producer);
    cudaMemcpyAsync(out, b, BYTES, cudaMemcpyDefault, consumer);
}

static void produce()
{
    cudaMemsetAsync(a, 1, BYTES, producer);
}

static void consume()
{
    cudaMemcpyAsync(out, a, BYTES, cudaMemcpyDefault, consumer);
}

static void forgets_to_wait()
{
    produce();
    wait_if_fixed(producer);
    consume();
}

static void waits_for_the_wrong_stream()
{
    produce();
    cudaStreamSynchronize(fixed ? producer : consumer);
    consume();
}

static void produce_otherwise()
{
    cudaMemcpyAsync(a, b, BYTES, cudaMemcpyDefault, producer);
}

static void hand_over_each()
{
    for (auto step : {produce, produce_otherwise}) {
        step();
        wait_if_fixed(producer);
        consume();
        cudaDeviceSynchronize();
    }
}

static void copy_to_device(char *to, const char *from, cudaStream_t stream)
{
    cudaMemcpyAsync(to, from, BYTES, cudaMemcpyHostToDevice, stream);
}

static void stage_weights()
{
    copy_to_device(a, pinned, producer);
    wait_if_fixed(producer);
    pinned[0]++;
}

static void stage_labels()
{
    copy_to_device(b, pinned, producer);
    wait_if_fixed(producer);
    pinned[0]++;
}

static void refill_two_sources()
{
    cudaMemcpyAsync(a, pinned, BYTES / 2, cudaMemcpyDefault, producer);
    cudaMemcpyAsync(b, pinned + BYTES / 2, BYTES / 2, cudaMemcpyDefault, producer);
    wait_if_fixed(producer);
    pinned[0]++;
    pinned[BYTES / 2]++;
}

__global__ void fill(char *to)
{
    to[threadIdx.x] = 1;
}

// The kernel's write is inferred, and the memset's is certain.
static void warning_then_error()
{
    fill<<<1, BYTES, 0, producer>>>(a);
    cudaMemsetAsync(b, 1, BYTES, producer);
    wait_if_fixed(producer);
    cudaMemcpyAsync(out, a, BYTES, cudaMemcpyDefault, consumer);
    cudaMemcpyAsync(out, b, BYTES, cudaMemcpyDefault, consumer);
}

static void recycle_a_block()
{
    streamsan_pool_alloc(a, BYTES, producer);
    cudaMemsetAsync(a, 1, BYTES, producer);
    streamsan_pool_free(a, BYTES, producer);
    wait_if_fixed(producer);
    streamsan_pool_alloc(a, BYTES, consumer);
    cudaMemsetAsync(a, 2, BYTES, consumer);
}

static const struct {
    const char *name;
    void (*play)();
} scenes[] = {
    {"first-caller", first_caller},
    {"second-caller", second_caller},
    {"one-wait", one_wait_for_three_buffers},
    {"graph", branches_of_a_graph},
    {"recycle", recycle_a_block},
    {"refill", refill_two_sources},
    {"stray", stray_call},
    {"one-of-two", [] { in_one_function(false); }},
    {"two-of-two", [] { in_one_function(true); }},
    {"forgets", forgets_to_wait},
    {"wrong-wait", waits_for_the_wrong_stream},
    {"callbacks", hand_over_each},
    {"weights", stage_weights},
    {"labels", stage_labels},
    {"warning-then-error", warning_then_error},
};

int main(int argc, char **argv)
{
    fixed = argc > 1 && std::strcmp(argv[1], "fix") == 0;
    for (cudaStream_t *stream : {&producer, &consumer})
        cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
    for (char **buffer : {&a, &b, &c, &out})
        cudaMalloc(buffer, BYTES);
    cudaMallocHost(&pinned, BYTES);
    for (int i = 2; i < argc; i++) {
        for (const auto &scene : scenes)
            if (std::strcmp(argv[i], scene.name) == 0)
                scene.play();
        cudaDeviceSynchronize();
    }
    return cudaGetLastError();
}
