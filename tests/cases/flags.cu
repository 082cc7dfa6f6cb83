// Synchronization through memory, which the checker can only suspect: it warns, and gives no error.
#include "scenario.h"

__global__ void raise_flag(int *flag)
{
    *flag = 1;
}

__global__ void read_setting(const int *setting, int *out)
{
    *out = *setting;
}

static void poll(const int *flag)
{
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        std::this_thread::yield();
}

static void write_value(cudaStream_t stream, int *flag)
{
    CALL(cuStreamWriteValue32(stream, CUdeviceptr(flag), 1, 0));
}

// what: The host polls a write-value, and then uses the result on another stream.
// kind: race
// severity: warning
// exact: warning
SCENARIO(host_polls_a_written_value)
{
    clear(x, a);
    write_value(a, host);
    poll(host);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: The flag is a download of 8 bytes. Guards warn of a poll that succeeds at once.
// kind: race
// tolerated: doubt
// severity: warning
// exact: warning
SCENARIO(host_polls_a_small_download)
{
    CHECK(cudaMemsetAsync(x, 1, BYTES, a));
    copy(host, x, a, 8);
    poll(host);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: A kernel's writable pinned argument may be a flag.
// kind: race
// severity: warning
// exact: warning
// thorough: error
SCENARIO(kernel_may_raise_a_flag)
{
    clear(x, a);
    raise_flag<<<1, 1, 0, a>>>(host);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: One stream waits for the value that another writes.
// kind: race
// severity: warning
// exact: warning
SCENARIO(stream_waits_for_a_value)
{
    clear(z, a);
    finish(a);
    clear(x, a);
    write_value(a, z);
    CALL(cuStreamWaitValue32(b, CUdeviceptr(z), 1, CU_STREAM_WAIT_VALUE_EQ));
    if (!bug)
        order(a, b);
    copy(y, x, b);
}

// what: The flag also stands for earlier work that its stream waited for.
// kind: race
// severity: warning
// exact: warning
SCENARIO(flag_covers_the_streams_it_waited_for)
{
    clear(x, c);
    order(c, a);
    write_value(a, host);
    poll(host);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: A download of more than 8 bytes is no flag.
// kind: race
// severity: error
SCENARIO(larger_download_is_no_flag)
{
    clear(x, a);
    copy(host, z, a, 12);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: Nor is a kernel's read-only pinned argument.
// kind: race
// severity: error
SCENARIO(read_only_argument_is_no_flag)
{
    clear(x, a);
    read_setting<<<1, 1, 0, a>>>(host, z);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: A flag says nothing of the work after it.
// kind: race
// severity: error
SCENARIO(work_after_the_flag_is_not_covered)
{
    write_value(a, host);
    clear(x, a);
    poll(host);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: Nor of work on an unrelated stream.
// kind: race
// severity: error
SCENARIO(flag_of_another_stream_covers_nothing)
{
    clear(x, a);
    write_value(c, host);
    poll(host);
    if (!bug)
        finish(a);
    copy(y, x, b);
}

// what: The host refills an upload's source once it has seen the flag behind it.
// tolerated: doubt
SCENARIO(source_is_reused_after_a_flag)
{
    copy(x, host2, a);
    write_value(a, host);
    poll(host);
    scribble(host2);
}

// what: The source changes before the flag is even queued.
// kind: host-buffer
// severity: error
SCENARIO(source_changes_before_the_flag)
{
    copy(x, host2, a);
    if (!bug)
        finish(a);
    scribble(host2);
    write_value(a, host);
    poll(host);
}

// what: Another process may wait for one interprocess event and then record the other.
// kind: race
// severity: warning
// exact: warning
SCENARIO(another_process_may_relay_the_order)
{
    cudaEvent_t sent, received;
    for (cudaEvent_t *shared : {&sent, &received})
        CHECK(cudaEventCreateWithFlags(shared, cudaEventInterprocess | cudaEventDisableTiming));
    clear(x, a);
    CHECK(cudaEventRecord(sent, a));
    CHECK(cudaStreamWaitEvent(b, bug ? received : sent));
    copy(y, x, b);
}
