// Host memory with unfinished work on it. The work has usually run by the time that the CPU comes,
// as it has in a latent bug.
#pragma once
#include "tests/intrusive/scenario.h"

#include <cstdint>
#include <unistd.h>

constexpr size_t PAGE = 4096;
constexpr size_t COUNT = 64;
constexpr size_t BYTES = COUNT * sizeof(int);
constexpr int FILL = 0x01010101; // what a download brings

#define NOINLINE __attribute__((noinline))
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            std::fprintf(stderr, "line %d: %s does not hold\n", __LINE__, #condition);             \
            std::exit(3);                                                                          \
        }                                                                                          \
    } while (0)

inline cudaStream_t stream()
{
    static cudaStream_t made = new_stream();
    return made;
}

inline char *device_bytes()
{
    static char *made = [] {
        char *bytes = on_device<char>(16 * PAGE);
        CHECK(cudaMemset(bytes, 1, 16 * PAGE));
        CHECK(cudaDeviceSynchronize());
        return bytes;
    }();
    return made;
}

// Whole pages, so that tests choose who shares one.
inline int *pinned_pages(size_t pages = 1)
{
    device_bytes();
    char *bytes = pinned<char>((pages + 1) * PAGE);
    std::memset(bytes, 0, (pages + 1) * PAGE);
    return reinterpret_cast<int *>(bytes + -reinterpret_cast<uintptr_t>(bytes) % PAGE);
}

inline int *managed(size_t count = COUNT)
{
    int *values;
    device_bytes();
    CHECK(cudaMallocManaged(&values, count * sizeof(int)));
    std::memset(values, 0, count * sizeof(int));
    return values;
}

NOINLINE inline void download(void *to, size_t bytes = BYTES)
{
    CHECK(cudaMemcpyAsync(to, device_bytes(), bytes, cudaMemcpyDeviceToHost, stream()));
}

NOINLINE inline void upload(const void *from, size_t bytes = BYTES)
{
    CHECK(
        cudaMemcpyAsync(device_bytes() + 8 * PAGE, from, bytes, cudaMemcpyHostToDevice, stream()));
}

inline void finish()
{
    CHECK(cudaStreamSynchronize(stream()));
}

inline void finish_unless(bool bug)
{
    if (!bug)
        finish();
}

NOINLINE inline long add_up(const volatile int *values, size_t count = COUNT)
{
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i]; // the CPU's read
    return sum;
}

NOINLINE inline void refill(volatile int *values, int value, size_t count = COUNT)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value; // the CPU's write
}

NOINLINE inline int read_word(const volatile int *word)
{
    return *word;
}

// Shows that guards still work: the faulty variant reads a download too soon.
inline void end_with_a_download(bool bug)
{
    int *result = pinned_pages();
    download(result);
    finish_unless(bug);
    add_up(result);
    finish();
    std::puts("ok");
}
