/* Usage: loops LOOP STEPS
 * Warms up, then times one round for each line of input, so that the benchmark can interleave the
 * rounds of several processes. A line may name the CPU to run on. */
#include "tests/bench/loops.h"
#include "tests/workloads/workload.h"

#include <sched.h>
#include <sys/resource.h>
#include <time.h>

constexpr long WARM_UP_STEPS = 256;

#define LOOP(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }
static const struct loop {
    const char *name;
    void (*run)(long steps);
} loops[] = {
    LOOP(zero_byte_copies),        LOOP(default_stream_copies),
    LOOP(empty_launches),          LOOP(deep_launches),
    LOOP(threaded_launches),       LOOP(large_uploads),
    LOOP(racing_memsets),          LOOP(streaming_kernels),
    LOOP(calls_with_synchronizes), LOOP(calls_without_synchronizes),
    LOOP(short_lived_streams),     LOOP(short_lived_events),
    LOOP(short_lived_threads),     LOOP(live_allocations),
    LOOP(recycled_blocks),         LOOP(column_tiles),
    LOOP(sliding_windows),
};

static double nanoseconds()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void pin_to(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus));
}

/* Prints the time per step in nanoseconds, and the peak resident memory in KiB.
 * The instruction counter finds this function by name. */
__attribute__((noipa)) static void time_round(const loop &chosen, long steps)
{
    double start = nanoseconds();
    chosen.run(steps);
    double elapsed = nanoseconds() - start;
    CHECK(cudaGetLastError());
    rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage));
    printf("round %f %ld\n", elapsed / steps, usage.ru_maxrss);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    long steps = argc == 3 ? atol(argv[2]) : 0;
    for (const loop &chosen : loops) {
        if (steps <= 0 || strcmp(chosen.name, argv[1]) != 0)
            continue;
        time_round(chosen, steps < WARM_UP_STEPS ? steps : WARM_UP_STEPS);
        for (char line[32]; fgets(line, sizeof line, stdin);) {
            if (*line != '\n')
                pin_to(atoi(line));
            time_round(chosen, steps);
        }
        return 0;
    }
    fprintf(stderr, "usage: %s LOOP STEPS, where LOOP is one of:\n", argv[0]);
    for (const loop &known : loops)
        fprintf(stderr, "  %s\n", known.name);
    return 2;
}
