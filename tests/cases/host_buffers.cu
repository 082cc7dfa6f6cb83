// Host memory that changes or goes away while a copy may still read it.
#include <sys/mman.h>

#include "scenario.h"

static int *fresh_pages()
{
    void *pages = mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    scribble(pages);
    return static_cast<int *>(pages);
}

__constant__ int settings[N];

__global__ void fill(int *out)
{
    out[threadIdx.x] = 7;
}

// what: Up to 64 KiB, a change of any one byte is seen.
// kind: host-buffer
// severity: error
SCENARIO(last_byte_of_64_kib_changes)
{
    constexpr size_t SIZE = 64 << 10;
    char *source = pinned<char>(SIZE);
    copy(on_device<char>(SIZE), source, a, SIZE);
    if (!bug)
        finish(a);
    source[SIZE - 1]++;
}

// what: The last quarter of a large source is overwritten.
// kind: host-buffer
// severity: error
// says: sampled
SCENARIO(tail_of_a_large_source_changes)
{
    constexpr size_t SIZE = 8 << 20;
    char *source = pinned<char>(SIZE);
    copy(on_device<char>(SIZE), source, a, SIZE);
    if (!bug)
        finish(a);
    scribble(source + SIZE / 4 * 3, SIZE / 4);
}

// what: The host writes the byte after an upload's source, or its last one.
// kind: host-buffer
// severity: error
SCENARIO(neighbouring_bytes_change)
{
    copy(x, host, a, 100);
    reinterpret_cast<char *>(host)[bug ? 99 : 100]++;
}

// what: The host writes between the rows of a 2D source, or in one.
// kind: host-buffer
// severity: error
SCENARIO(padding_of_a_2d_source_changes)
{
    CHECK(cudaMemcpy2DAsync(x, 64, host, 64, 32, 16, cudaMemcpyHostToDevice, a));
    host[bug ? 16 * 9 : 16 * 9 - 1]++;
}

// what: Making a stream wait for the upload does not free its source for the host.
// kind: host-buffer
// severity: error
SCENARIO(source_changes_after_the_wrong_wait)
{
    copy(x, host, a);
    order(a, b);
    if (!bug)
        CHECK(cudaEventSynchronize(event));
    scribble(host);
    while (cudaEventQuery(event) == cudaErrorNotReady)
        std::this_thread::yield();
}

// what: A loop refills one buffer for each upload, and ends with the first contents.
// kind: host-buffer
// severity: error
SCENARIO(source_is_restored_before_the_wait)
{
    for (int round : {1, 2, 1}) {
        host[0] = round;
        copy(x, host, a);
        if (!bug)
            finish(a);
    }
}

// what: Two staging buffers alternate, each guarded by an event.
// kind: host-buffer
// severity: error
SCENARIO(double_buffer_waits_for_the_wrong_half)
{
    int *staging[] = {host, host2};
    cudaEvent_t uploaded[] = {new_event(), new_event()};
    for (int i = 0; i < 6; i++) {
        CHECK(cudaEventSynchronize(uploaded[i % 2]));
        scribble(staging[bug ? 0 : i % 2]);
        copy(x, staging[bug ? 0 : i % 2], a);
        CHECK(cudaEventRecord(uploaded[i % 2], a));
    }
}

// what: The source changes early, and a download then covers the traces.
// kind: host-buffer
// severity: error
SCENARIO(source_changes_before_a_download_reuses_it)
{
    copy(x, host, a);
    if (!bug)
        finish(a);
    scribble(host);
    copy(host, y, a);
}

// what: The source changes early, and is then freed, which waits.
// kind: host-buffer
// severity: error
SCENARIO(source_changes_and_is_freed)
{
    copy(x, host, a);
    if (!bug)
        finish(a);
    scribble(host);
    CHECK(cudaFreeHost(host));
}

// what: Freeing pinned memory waits for the copy in practice, so this is no error.
SCENARIO(pinned_source_is_freed_at_once)
{
    copy(x, host, a);
    CHECK(cudaFreeHost(host));
}

// what: Registered memory is pinned until it is unregistered.
// kind: host-buffer
// severity: error
SCENARIO(registered_source_changes)
{
    int *source = fresh_pages();
    CHECK(cudaHostRegister(source, BYTES, cudaHostRegisterDefault));
    if (!bug)
        CHECK(cudaHostUnregister(source));
    copy(x, source, a);
    scribble(source);
}

// what: Nothing promises that unregistering waits for the copy.
// kind: host-buffer
// severity: warning or error
SCENARIO(source_is_unregistered_at_once)
{
    int *source = fresh_pages();
    CHECK(cudaHostRegister(source, BYTES, cudaHostRegisterDefault));
    copy(x, source, a);
    if (!bug)
        finish(a);
    CHECK(cudaHostUnregister(source));
    munmap(source, BYTES);
}

// Uploads `first`, which is read during the call, and `second`, which is read as `access` says.
static void upload_batch(int *first, int *second, cudaMemcpySrcAccessOrder access)
{
    void *to[] = {x, y};
    const void *from[] = {first, second};
    size_t sizes[] = {BYTES, BYTES}, starts[] = {0, 1};
    cudaMemcpyAttributes attributes[2]{};
    attributes[0].srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
    attributes[1].srcAccessOrder = access;
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 2, attributes, starts, 2, a));
}

// what: A batch may read a pageable source in stream order, as its own attributes say.
// kind: host-buffer
// severity: error
SCENARIO(pageable_batch_source_changes)
{
    int *early = fresh_pages();
    upload_batch(early, pageable, cudaMemcpySrcAccessOrderStream);
    scribble(bug ? pageable : early);
}

// what: The last quarter of a large pageable source is overwritten under a batch.
// kind: host-buffer
// severity: error
// says: sampled
SCENARIO(tail_of_a_large_pageable_source_changes)
{
    size_t size = 1 << 20, start = 0;
    char *source = static_cast<char *>(calloc(1, size));
    void *to = on_device<char>(size);
    const void *from = source;
    cudaMemcpyAttributes attributes{};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    CHECK(cudaMemcpyBatchAsync(&to, &from, &size, 1, &attributes, &start, 1, a));
    if (!bug)
        finish(a);
    scribble(source + size / 4 * 3, size / 4);
}

// what: A source that may be read at any time must be kept too.
// kind: host-buffer
// severity: error
SCENARIO(any_time_batch_source_changes)
{
    upload_batch(fresh_pages(), pageable,
                 bug ? cudaMemcpySrcAccessOrderAny : cudaMemcpySrcAccessOrderDuringApiCall);
    scribble(pageable);
}

// what: The source is unmapped, which must not crash the checker.
// kind: host-buffer
// severity: error
SCENARIO(pageable_batch_source_is_unmapped)
{
    int *source = fresh_pages();
    upload_batch(pageable, source, cudaMemcpySrcAccessOrderStream);
    if (!bug)
        finish(a);
    munmap(source, BYTES);
    finish(a);
}

// what: A graph's pinned source may change between launches, but not during one.
// kind: host-buffer
// severity: error
SCENARIO(graph_source_changes_in_flight)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] { copy(x, host, a); }));
    scribble(host);
    CHECK(cudaGraphLaunch(exec, a));
    if (!bug)
        finish(a);
    scribble(host);
}

// what: A captured upload keeps the address of a pageable source, not its bytes.
// kind: host-buffer
// severity: warning
SCENARIO(captured_pageable_source_changes)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] { copy(x, pageable, a); }));
    if (bug)
        scribble(pageable);
    CHECK(cudaGraphLaunch(exec, a));
}

// what: That source is unmapped before the first launch.
// kind: host-buffer
// severity: warning
// alone: the bug ends the process
SCENARIO(captured_pageable_source_is_unmapped)
{
    int *source = fresh_pages();
    cudaGraphExec_t exec = instantiated(captured(a, [=] { copy(x, source, a); }));
    if (bug)
        munmap(source, BYTES);
    last_act([=] { CALL(cudaGraphLaunch(exec, a)); });
}

// what: A captured download's pageable destination is unmapped before the launch.
// kind: host-buffer
// severity: warning
// says: writes pageable host memory that has been unmapped
// alone: the bug ends the process
SCENARIO(captured_pageable_destination_is_unmapped)
{
    int *result = fresh_pages();
    cudaGraphExec_t exec = instantiated(captured(a, [=] { copy(result, x, a); }));
    if (bug)
        munmap(result, BYTES);
    last_act([=] { CALL(cudaGraphLaunch(exec, a)); });
}

// what: A graph's registered source is unregistered and unmapped between launches.
// kind: host-buffer
// severity: warning
// alone: the bug ends the process
SCENARIO(captured_registered_source_is_unmapped)
{
    int *source = fresh_pages();
    CHECK(cudaHostRegister(source, BYTES, cudaHostRegisterDefault));
    cudaGraphExec_t exec = instantiated(captured(a, [=] { copy(x, source, a); }));
    CHECK(cudaGraphLaunch(exec, a));
    finish(a);
    if (bug) {
        CHECK(cudaHostUnregister(source));
        munmap(source, BYTES);
    }
    last_act([=] { CALL(cudaGraphLaunch(exec, a)); });
}

// what: Uploads and downloads alternate through one pinned buffer with no host wait.
SCENARIO(data_makes_round_trips)
{
    for (int i = 1; i <= 4; i++) {
        CHECK(cudaMemsetAsync(x, i, BYTES, a));
        copy(host, x, a);
        copy(y, host, a);
    }
}

// what: An upload is queued behind the download that will fill its source, on another stream.
SCENARIO(upload_waits_behind_a_download)
{
    static Signal gate;
    CHECK(cudaMemsetAsync(x, 5, BYTES, a));
    CHECK(cudaLaunchHostFunc(a, Signal::await, &gate));
    copy(host + N / 2, x, a, BYTES / 2);
    order(a, b);
    copy(y, host, b);
    Signal::raise(&gate);
}

// what: A memset and a kernel each write the source after its upload.
SCENARIO(device_rewrites_the_source_in_order)
{
    copy(x, host, a);
    CHECK(cudaMemsetAsync(host, 3, BYTES, a));
    copy(y, host, a);
    fill<<<1, N, 0, a>>>(host);
    copy(z, host, a);
}

// what: A kernel is given the start of a pinned buffer, and rewrites the half that was uploaded.
SCENARIO(kernel_writes_part_of_the_source)
{
    copy(x, host + N / 2, a, BYTES / 2);
    fill<<<1, N, 0, a>>>(host);
}

// what: A graph uploads a buffer and downloads into it, launch after launch.
SCENARIO(graph_downloads_into_its_source)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] {
        copy(x, host, a);
        CHECK(cudaMemsetAsync(x, 9, BYTES, a));
        copy(host, x, a);
    }));
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(exec, a));
}

// what: A download's target is unregistered before the download is known to be done.
// kind: host-buffer
// severity: warning or error
SCENARIO(download_target_is_unregistered)
{
    int *target = fresh_pages();
    CHECK(cudaHostRegister(target, BYTES, cudaHostRegisterDefault));
    copy(target, x, a);
    if (!bug)
        finish(a);
    CHECK(cudaHostUnregister(target));
}

// what: The source changes, and the program exits without ever waiting.
// kind: host-buffer
// severity: error
// alone: the bug ends the process
SCENARIO(program_exits_without_a_wait)
{
    copy(x, host, a);
    if (!bug)
        finish(a);
    scribble(host);
    if (bug)
        std::exit(0);
}

// what: The source of a copy to a symbol changes.
// kind: host-buffer
// severity: error
SCENARIO(symbol_source_changes)
{
    CHECK(cudaMemcpyToSymbolAsync(settings, host, BYTES, 0, cudaMemcpyHostToDevice, a));
    if (!bug)
        finish(a);
    scribble(host);
}

// what: Two streams upload one source, and the host waits for only one of them.
// kind: host-buffer
// severity: error
SCENARIO(second_reader_is_still_pending)
{
    copy(x, host, a);
    copy(y, host, b);
    finish(b);
    if (!bug)
        finish(a);
    scribble(host);
}

// what: A host function that has long returned does not excuse a later change.
// kind: host-buffer
// severity: error
SCENARIO(source_changes_behind_a_finished_host_function)
{
    static Signal returned;
    CHECK(cudaLaunchHostFunc(a, Signal::raise, &returned));
    Signal::await(&returned);
    usleep(20000);
    copy(x, host, a);
    if (!bug)
        finish(a);
    scribble(host);
}

// what: A graph's pinned source is freed between launches.
// kind: host-buffer
// severity: warning or error
// alone: the bug ends the process
SCENARIO(graph_source_is_freed)
{
    cudaGraphExec_t exec = instantiated(captured(a, [] { copy(x, host, a); }));
    CHECK(cudaGraphLaunch(exec, a));
    CHECK(cudaFreeHost(bug ? host : host2));
    last_act([=] { CALL(cudaGraphLaunch(exec, a)); });
}

// what: The host learns of an upload's end through another stream, a blocking copy, a free and a
// thread.
SCENARIO(indirect_waits_free_the_source)
{
    copy(x, host, a);
    order(a, b);
    finish(b);
    scribble(host);
    copy(x, host, blocking_stream());
    CHECK(cudaMemcpy(pageable, y, BYTES, cudaMemcpyDeviceToHost));
    scribble(host);
    copy(x, host, a);
    CHECK(cudaFree(z));
    scribble(host);
    copy(x, host, a);
    on_thread([] { finish(a); });
    scribble(host);
}

// what: Waiting for an idle blocking stream does not wait for earlier legacy work.
// kind: host-buffer
// severity: error
SCENARIO(idle_blocking_stream_is_synchronized)
{
    cudaStream_t blocking = blocking_stream();
    copy(x, host, cudaStreamLegacy);
    if (!bug)
        clear(y, blocking);
    finish(blocking);
    scribble(host);
}
