// The CPU at memory that unfinished work uses. Each `fix` waits first.
#include "tests/guard/pending.h"

#include <atomic>
#include <sys/mman.h>
#include <thread>

__global__ void produce(int *values)
{
    values[threadIdx.x] = 1;
}

__global__ void consume(const int *values, int *sum)
{
    atomicAdd(sum, values[threadIdx.x]);
}

static void read_download_to(int *result, size_t bytes, bool bug)
{
    download(result, bytes);
    finish_unless(bug);
    add_up(result);
    finish();
}

static void pinned_download(bool bug)
{
    read_download_to(pinned_pages(), BYTES, bug);
}

static void managed_download(bool bug)
{
    read_download_to(managed(), BYTES, bug);
}

static void registered_download(bool bug)
{
    void *pages = std::aligned_alloc(PAGE, 2 * PAGE);
    CHECK(cudaHostRegister(pages, 2 * PAGE, cudaHostRegisterDefault));
    read_download_to(static_cast<int *>(pages), 2 * PAGE, bug);
}

// The start of such a block is not that of a page.
static void registered_large_block(bool bug)
{
    const size_t size = 1 << 20;
    void *block = std::malloc(size);
    CHECK(cudaHostRegister(block, size, cudaHostRegisterDefault));
    read_download_to(static_cast<int *>(block), BYTES, bug);
    CHECK(cudaHostUnregister(block));
    std::free(block);
}

// The stand-in's pools hold only device memory.
static void host_pool_download(bool bug)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeHostNuma;
    cudaMemPool_t pool;
    void *result;
    CHECK(cudaMemPoolCreate(&pool, &properties));
    CHECK(cudaMallocFromPoolAsync(&result, BYTES, pool, stream()));
    read_download_to(static_cast<int *>(result), BYTES, bug);
}

static void pinned_memset(bool bug)
{
    int *values = pinned_pages();
    CHECK(cudaMemsetAsync(values, 1, BYTES, stream()));
    finish_unless(bug);
    add_up(values);
}

static void graph_download(bool bug)
{
    int *result = pinned_pages();
    cudaGraphExec_t graph = capture(stream(), [&] { download(result); });
    add_up(result); // capturing runs nothing
    CHECK(cudaGraphLaunch(graph, stream()));
    finish_unless(bug);
    add_up(result);
}

static void wrong_event(bool bug)
{
    int *result = pinned_pages();
    cudaEvent_t early = new_event(), late = new_event();
    CHECK(cudaEventRecord(early, stream()));
    download(result);
    CHECK(cudaEventRecord(late, stream()));
    CHECK(cudaEventSynchronize(bug ? early : late));
    add_up(result);
}

static void read_by_another_thread(bool bug)
{
    int *result = pinned_pages();
    download(result);
    finish_unless(bug);
    std::thread(add_up, result, COUNT).join();
}

static void read_by_host_function(bool bug)
{
    int *result = pinned_pages();
    download(result);
    CHECK(cudaLaunchHostFunc(
        bug ? new_stream() : stream(), [](void *values) { add_up(static_cast<int *>(values)); },
        result));
}

// The fix reads between the rows.
static void strided_download(bool bug)
{
    int *result = pinned_pages(2);
    CHECK(cudaMemcpy2DAsync(result, 2 * BYTES, device_bytes(), BYTES, BYTES, 16,
                            cudaMemcpyDeviceToHost, stream()));
    add_up(result + (bug ? 2 : 3) * COUNT);
}

// The copy starts among other bytes of the page.
static void copied_with_its_neighbours(bool bug)
{
    static char copy[4 * PAGE];
    int *block = pinned_pages(4);
    download(block + 2 * COUNT);
    finish_unless(bug);
    static volatile size_t size = sizeof copy;
    std::memcpy(copy, block, size);
}

static void download_overwritten(bool bug)
{
    int *result = pinned_pages();
    download(result);
    finish_unless(bug);
    refill(result, 7);
}

static void source_rewritten_alike(bool bug)
{
    int *source = pinned_pages();
    upload(source);
    add_up(source);
    finish_unless(bug);
    refill(source, 0);
}

static void source_changed(bool bug)
{
    int *source = pinned_pages();
    for (int step = 1; step <= 3; step++) {
        refill(source, step);
        upload(source);
        finish_unless(bug);
    }
}

static void registered_source_freed(bool bug)
{
    std::thread([] {}).join(); // from now on malloc takes its lock
    void *pages = std::aligned_alloc(PAGE, 2 * PAGE), *behind = std::malloc(4 * PAGE);
    CHECK(cudaHostRegister(pages, 2 * PAGE, cudaHostRegisterDefault));
    upload(pages, 2 * PAGE);
    if (!bug) {
        finish();
        CHECK(cudaHostUnregister(pages));
    }
    std::free(pages);
    std::free(behind);
}

NOINLINE static void upload_from_the_stack(bool bug)
{
    int values[4 * PAGE / sizeof(int)] = {};
    CHECK(cudaHostRegister(values, sizeof values, cudaHostRegisterDefault));
    upload(values, sizeof values);
    finish_unless(bug);
}

NOINLINE static void reuse_the_stack()
{
    int values[4 * PAGE / sizeof(int)];
    refill(values, 1, sizeof values / sizeof *values);
}

// A fault on the stack would kill the thread, so this one is left to the checksum.
static void source_goes_out_of_scope(bool bug)
{
    std::thread([bug] {
        upload_from_the_stack(bug);
        reuse_the_stack();
        finish();
    }).join();
}

static void one_word_once(bool bug)
{
    int *count = pinned_pages();
    download(count, sizeof *count);
    finish_unless(bug);
    read_word(count);
    finish();
}

static void kernel_output(bool bug)
{
    int *values = managed();
    produce<<<1, COUNT, 0, stream()>>>(values);
    finish_unless(bug);
    add_up(values);
}

static void kernel_output_from_the_middle(bool bug)
{
    int *values = managed();
    produce<<<1, COUNT, 0, stream()>>>(values);
    finish_unless(bug);
    add_up(values + COUNT / 2, COUNT / 2);
}

static void kernel_input(bool bug)
{
    int *values = pinned<int>(COUNT);
    consume<<<1, COUNT, 0, stream()>>>(values, reinterpret_cast<int *>(device_bytes()));
    add_up(values);
    finish_unless(bug);
    refill(values, 2);
}

// The fix fills one half while the kernel reads the other.
static void kernel_input_in_halves(bool bug)
{
    int *halves = managed(2 * COUNT);
    for (size_t step = 0; step < 4; step++) {
        consume<<<1, COUNT, 0, stream()>>>(halves + step % 2 * COUNT,
                                           reinterpret_cast<int *>(device_bytes()));
        refill(halves + (step + !bug) % 2 * COUNT, 2);
        finish();
    }
}

static std::atomic<bool> released;

static void hold_stream()
{
    CHECK(cudaLaunchHostFunc(
        stream(),
        [](void *) {
            while (!released)
                usleep(100);
        },
        nullptr));
}

static void download_behind_host_function(bool bug)
{
    int *result = pinned_pages();
    hold_stream();
    download(result);
    if (bug)
        add_up(result);
    released = true;
    finish();
    add_up(result);
}

// The fix fills the source once, which may be what the host function waits for.
static void upload_behind_host_function(bool bug)
{
    int *source = pinned_pages();
    hold_stream();
    for (int step = 0; step < 6; step++) {
        if (bug || step == 1)
            refill(source, step);
        upload(source);
    }
    released = true;
    finish();
}

// Filling the source is right while the host function holds the copy back, and wrong afterwards.
static void source_filled_while_held(bool bug)
{
    int *source = pinned_pages();
    cudaEvent_t passed = new_event();
    hold_stream();
    CHECK(cudaEventRecord(passed, stream()));
    upload(source);
    refill(source, 1);
    released = true;
    CHECK(cudaEventSynchronize(passed));
    finish_unless(bug);
    refill(source, 1);
}

// A small download that nobody reads tells the host nothing, so this race is certain.
static void race_beside_unread_flag(bool bug)
{
    int *data = on_device<int>(COUNT), *flag = pinned_pages();
    cudaStream_t other = new_stream();
    CHECK(cudaMemsetAsync(data, 1, BYTES, stream()));
    download(flag, sizeof *flag);
    finish_unless(bug);
    CHECK(cudaMemsetAsync(data, 2, BYTES, other));
}

// Nor does one that brings the value which was there before.
static void data_read_after_unchanged_flag(bool bug)
{
    int *result = pinned_pages(), *flag = pinned_pages();
    *flag = FILL;
    download(result);
    download(flag, sizeof *flag);
    finish_unless(bug);
    read_word(flag);
    add_up(result);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(pinned_download),
        SCENARIO(managed_download),
        SCENARIO(registered_download),
        SCENARIO(registered_large_block),
        SCENARIO(host_pool_download),
        SCENARIO(pinned_memset),
        SCENARIO(graph_download),
        SCENARIO(wrong_event),
        SCENARIO(read_by_another_thread),
        SCENARIO(read_by_host_function),
        SCENARIO(strided_download),
        SCENARIO(copied_with_its_neighbours),
        SCENARIO(download_overwritten),
        SCENARIO(source_rewritten_alike),
        SCENARIO(source_changed),
        SCENARIO(registered_source_freed),
        SCENARIO(source_goes_out_of_scope),
        SCENARIO(one_word_once),
        SCENARIO(kernel_output),
        SCENARIO(kernel_output_from_the_middle),
        SCENARIO(kernel_input),
        SCENARIO(kernel_input_in_halves),
        SCENARIO(download_behind_host_function),
        SCENARIO(upload_behind_host_function),
        SCENARIO(source_filled_while_held),
        SCENARIO(race_beside_unread_flag),
        SCENARIO(data_read_after_unchanged_flag),
    };
    return run_scenario(scenarios, argc, argv);
}
