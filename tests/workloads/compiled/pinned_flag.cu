/* The host learns that work is done by polling a pinned flag, with no CUDA call, and then reuses
 * that work's buffers on another stream. Correct, but the checker cannot see the poll. */
#include "tests/workloads/workload.h"

#include <cuda.h>
#include <time.h>

constexpr int COUNT = 1024;
constexpr size_t BYTES = COUNT * sizeof(unsigned);
constexpr int PATIENCE_SECONDS = 60;

enum signal_kind { BY_KERNEL, BY_DOWNLOAD, BY_WRITE_VALUE, SIGNAL_KINDS };

__global__ void store(volatile unsigned *word, unsigned value)
{
    __threadfence_system();
    *word = value;
}

/* Through the runtime, so that the program needs no driver to link. */
static void write_value(unsigned *flag, unsigned value, cudaStream_t stream)
{
    decltype(&cuStreamWriteValue32) write;
    CHECK(cudaGetDriverEntryPointByVersion("cuStreamWriteValue32", (void **)&write, 12000, 0));
    CHECK(write(stream, (CUdeviceptr)flag, value, 0));
}

static void raise_flag(int kind, unsigned *flag, unsigned value, cudaStream_t stream)
{
    static unsigned *word = static_cast<unsigned *>(on_device(sizeof *word));
    if (kind == BY_KERNEL) {
        store<<<1, 1, 0, stream>>>(flag, value);
    } else if (kind == BY_DOWNLOAD) {
        store<<<1, 1, 0, stream>>>(word, value);
        CHECK(cudaMemcpyAsync(flag, word, sizeof *word, cudaMemcpyDeviceToHost, stream));
    } else {
        write_value(flag, value, stream);
    }
    CHECK(cudaGetLastError());
}

static void poll_flag(const unsigned *flag, unsigned value)
{
    time_t deadline = time(nullptr) + PATIENCE_SECONDS;
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != value)
        CHECK(time(nullptr) > deadline);
}

int main()
{
    cudaStream_t producer = new_stream();
    cudaStream_t consumer = new_stream();
    unsigned *flag = static_cast<unsigned *>(pinned(sizeof *flag));
    unsigned *staging = static_cast<unsigned *>(pinned(BYTES));
    unsigned *result = static_cast<unsigned *>(pinned(BYTES));
    void *device = on_device(BYTES);
    *flag = 0;

    for (unsigned round = 1; round <= 2 * SIGNAL_KINDS; round++) {
        for (unsigned i = 0; i < COUNT; i++)
            staging[i] = i * round;
        CHECK(cudaMemcpyAsync(device, staging, BYTES, cudaMemcpyHostToDevice, producer));
        raise_flag(round % SIGNAL_KINDS, flag, round, producer);
        poll_flag(flag, round);

        memset(staging, 0, BYTES);
        CHECK(cudaMemcpyAsync(result, device, BYTES, cudaMemcpyDeviceToHost, consumer));
        CHECK(cudaStreamSynchronize(consumer));
        printf("round %u: %u\n", round, result[COUNT - 1]);
    }
    CHECK(cudaDeviceSynchronize());
    return 0;
}
