// What is inferred from a kernel's arguments, and what only --exact can tell.
#include "scenario.h"

struct View {
    int size;
    int *data;
};

// `stale` is whatever happened to be on the stack.
struct Launch {
    int *out;
    const void *stale;
};

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

__global__ void fill_view(char, View view)
{
    view.data[threadIdx.x] = view.size;
}

__global__ void fill_launch(Launch launch)
{
    launch.out[threadIdx.x] = 1;
}

__global__ void fill_through(int *const *table)
{
    table[0][threadIdx.x] = 1;
}

__global__ void fill_every_other(int *out, int first)
{
    out[2 * threadIdx.x + first] = 1;
}

__global__ void consume(const int *in, int *out)
{
    out[threadIdx.x] = in[threadIdx.x];
}

__global__ void count(int *total, bool atomically)
{
    if (atomically)
        atomicAdd(total, 1);
    else
        ++*total;
}

__global__ void crash(int *out, size_t index)
{
    out[index] = 1;
}

// what: A kernel writes what a download on another stream reads.
// kind: race
// severity: warning
// says: fill
SCENARIO(kernel_overwrites_a_copys_source)
{
    clear(x, a);
    finish(a);
    copy(host, x, a);
    if (!bug)
        order(a, b);
    fill<<<1, N, 0, b>>>(x);
}

// what: A kernel reads what the first kernel to touch the memory writes.
// kind: race
// severity: warning
SCENARIO(kernel_reads_another_kernels_output)
{
    fill<<<1, N, 0, a>>>(x);
    if (!bug)
        order(a, b);
    consume<<<1, N, 0, b>>>(x, y);
}

// what: The pointer lies behind padding in a struct, and points into the middle of an upload.
// kind: race
// severity: warning
SCENARIO(pointer_inside_a_padded_struct)
{
    copy(x, host, a);
    if (!bug)
        order(a, b);
    fill_view<<<1, N / 2, 0, b>>>('v', View{N / 2, x + N / 2});
}

// what: The kernel is launched through cudaLaunchKernelEx.
// kind: race
// severity: warning
SCENARIO(launch_with_a_configuration_races)
{
    clear(x, a);
    const cudaLaunchConfig_t config{1, N, 0, bug ? b : a, nullptr, 0};
    CHECK(cudaLaunchKernelEx(&config, consume, x, y));
}

// what: The driver is given a CUfunction, and the arguments in one buffer.
// kind: race
// severity: warning
SCENARIO(packed_driver_arguments_race)
{
    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(consume)));
    int *arguments[] = {x, y};
    size_t size = sizeof arguments;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    clear(x, a);
    CALL(cuLaunchKernel(function, 1, 1, 1, N, 1, 1, 0, bug ? b : a, nullptr, extra));
}

// what: The kernel is a graph's node.
// kind: race
// severity: warning
// exact: warning or error
SCENARIO(graph_kernel_races)
{
    cudaGraphExec_t exec = instantiated(captured(c, [] { consume<<<1, N, 0, c>>>(x, y); }));
    clear(x, a);
    CHECK(cudaGraphLaunch(exec, bug ? b : a));
}

// what: Two kernels and a download read one input at once.
SCENARIO(streams_share_a_const_input)
{
    clear(x, a);
    finish(a);
    consume<<<1, N, 0, a>>>(x, y);
    consume<<<1, N, 0, b>>>(x, z);
    copy(host, x, c);
}

// what: Two kernels write neighbouring buffers in one allocation.
SCENARIO(kernels_fill_neighbouring_buffers)
{
    fill<<<1, N / 2, 0, a>>>(x);
    fill<<<1, N / 2, 0, b>>>(x + N / 2);
}

// what: A word that has once held garbage is ignored when it later looks like a pointer.
SCENARIO(stale_word_points_at_a_busy_buffer)
{
    fill_launch<<<1, N, 0, a>>>(Launch{y, pageable});
    clear(x, b);
    fill_launch<<<1, N, 0, a>>>(Launch{y, x});
}

// what: The kernel finds its output through a table on the device.
// kind: race
// severity: none
SCENARIO(pointer_is_stored_in_device_memory)
{
    int **table = on_device<int *>(1);
    CHECK(cudaMemcpy(table, &x, sizeof x, cudaMemcpyHostToDevice));
    CHECK(cudaDeviceSynchronize());
    fill_through<<<1, N, 0, a>>>(table);
    if (!bug)
        order(a, b);
    consume<<<1, N, 0, b>>>(x, y);
}

// what: The reader is given a slice from the middle of the writer's output.
// kind: race
// severity: none
SCENARIO(kernel_reads_a_slice_of_an_output)
{
    fill<<<1, N, 0, a>>>(x);
    if (!bug)
        order(a, b);
    consume<<<1, N / 4, 0, b>>>(x + N / 2, y);
}

// what: Two kernels get one pointer, and write the even and the odd words, or both the even.
// kind: race
// severity: warning
// tolerated: warning
SCENARIO(kernels_write_interleaved_words)
{
    fill_every_other<<<1, N / 2, 0, a>>>(x, 0);
    fill_every_other<<<1, N / 2, 0, b>>>(x, bug ? 0 : 1);
}

// what: Two kernels update one counter, which is a race unless both do so atomically.
// kind: race
// severity: warning
// tolerated: warning
SCENARIO(kernels_update_one_counter)
{
    count<<<1, 1, 0, a>>>(x, true);
    count<<<1, 1, 0, b>>>(x, !bug);
}

// what: A kernel writes far out of bounds, and many later calls fail.
// kind: device-fault
// severity: error
// standin: STANDIN_FAULT=crash
// says: crash
// count: 1
// alone: the bug leaves CUDA unusable
SCENARIO(fault_surfaces_in_an_innocent_copy)
{
    consume<<<1, N, 0, a>>>(x, y);
    finish(a);
    crash<<<1, 1, 0, a>>>(x, bug ? size_t{1} << 40 : 0);
    for (int i = 0; i < 3; i++) {
        copy(pageable, y, a);
        finish(a);
    }
}

__global__ void scale(int *values)
{
    values[threadIdx.x] *= 2;
}

__global__ void shift(int *values)
{
    values[threadIdx.x] += 1;
}

// what: Several pairs of kernels conflict, and none of them is known to write.
// kind: race
// severity: warning
// count: 1
// says: --thorough
SCENARIO(doubtful_pairs_fold_into_one_warning)
{
    clear(x, a);
    clear(y, a);
    finish(a);
    scale<<<1, N, 0, a>>>(x);
    shift<<<1, N, 0, a>>>(y);
    if (!bug)
        order(a, b);
    shift<<<1, N, 0, b>>>(x);
    shift<<<1, N, 0, b>>>(y);
}

// what: An event that a launch records can fire while the kernel still runs.
// kind: race
// severity: warning
SCENARIO(launch_event_proves_no_completion)
{
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeLaunchCompletionEvent;
    early.val.launchCompletionEvent.event = event;
    const cudaLaunchConfig_t config{1, N, 0, a, &early, 1};
    CHECK(cudaLaunchKernelEx(&config, fill, x));
    if (!bug)
        CHECK(cudaEventRecord(event, a));
    CHECK(cudaStreamWaitEvent(b, event));
    copy(y, x, b);
}

template <class T, int SCALE>
__global__ void combine(T *__restrict__ out, const T *first, View, const T *__restrict__ second)
{
    out[threadIdx.x] = SCALE * first[threadIdx.x] + second[threadIdx.x];
}

// what: `const` is read from a template's mangled name, where later parameters are abbreviated.
// kind: race
// severity: warning
SCENARIO(template_kernel_shares_const_inputs)
{
    copy(host, x, a);
    combine<int, 2><<<1, N, 0, b>>>(bug ? x : y, z, View{}, bug ? z : x);
}
