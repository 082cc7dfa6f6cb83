// What stream 0 means in a per-thread build. Each fix names the legacy stream, or waits.
// nvcc: --default-stream per-thread
#include "scenario.h"

__global__ void fill(int *out)
{
    out[threadIdx.x] = 1;
}

// what: Synchronizing stream 0 no longer covers the blocking streams.
// kind: race
// severity: error
SCENARIO(synchronizing_zero_skips_other_streams)
{
    clear(x, blocking_stream());
    finish(bug ? nullptr : cudaStreamLegacy);
    copy(y, x, a);
}

// what: A blocking memset no longer comes before the blocking streams' work.
// kind: race
// severity: error
// says: per-thread
SCENARIO(blocking_memset_is_no_barrier)
{
    CHECK(cudaMemset(x, 0, BYTES));
    if (!bug)
        finish(nullptr);
    copy(y, x, blocking_stream());
}

// what: An event on stream 0 no longer covers the blocking streams.
// kind: race
// severity: error
SCENARIO(record_on_zero_covers_one_stream)
{
    clear(x, blocking_stream());
    order(bug ? nullptr : cudaStreamLegacy, a);
    copy(y, x, a);
}

// what: A worker launches on its stream 0, and the main thread downloads on its own.
// kind: race
// severity: warning
// says: per-thread
SCENARIO(worker_thread_launches_on_zero)
{
    on_thread([] {
        fill<<<1, N>>>(x);
        if (!bug)
            finish(nullptr);
    });
    CHECK(cudaMemcpy(pageable, x, BYTES, cudaMemcpyDeviceToHost));
}

// what: A blocking download no longer proves a blocking stream's upload complete.
// kind: host-buffer
// severity: error
SCENARIO(blocking_copy_frees_no_other_source)
{
    copy(x, host, bug ? blocking_stream() : nullptr);
    CHECK(cudaMemcpy(pageable, y, BYTES, cudaMemcpyDeviceToHost));
    scribble(host);
}

// what: A free on stream 0 no longer waits for the blocking streams.
// kind: use-after-free
// severity: error
SCENARIO(free_on_zero_overtakes_a_reader)
{
    clear(x, blocking_stream());
    CHECK(cudaFreeAsync(x, bug ? nullptr : cudaStreamLegacy));
}

// what: Stream 0 and cudaStreamPerThread are one stream, which can be captured.
SCENARIO(zero_and_its_name_are_one_stream)
{
    clear(x, nullptr);
    copy(y, x, cudaStreamPerThread);
    CHECK(cudaGraphLaunch(instantiated(captured(nullptr, [] { fill<<<1, N>>>(y); })), nullptr));
    CHECK(cudaMemcpy(pageable, y, BYTES, cudaMemcpyDeviceToHost));
}
