/* Runs the jobs on several threads, then the job with the planted fault, if any. */
#include "kernels/host/settings.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <streamsan.h>
#include <string.h>

struct worker {
    pthread_t thread;
    const struct settings *settings;
    uint32_t index;
    bool matched[JOB_COUNT];
};

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr); /* never released: the first thread to fail is the one that exits */
    fprintf(stderr, "suite: ");
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\n");
    va_end(arguments);
    exit(STATUS_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

static struct run open_run(const struct settings *settings, uint32_t index, enum stream_kind kind)
{
    return (struct run){.stream = stream_open(kind),
                        .rows = settings->rows,
                        .random = (uint64_t)settings->seed << 32 | index};
}

/* Under --expect=legacy a forgotten stream is a legal one, so the job itself must rule it out. */
static bool run_job(const struct job *job, struct run *run)
{
    const bool restricted = job->one_stream && run->stream;
    if (restricted)
        streamsan_expect_push(run->stream);
    const bool matched = job->check(run);
    if (restricted)
        streamsan_expect_pop();
    return matched;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct run run = open_run(worker->settings, worker->index, worker->index % STREAM_KINDS);
    for (int job = 0; job < JOB_COUNT; job++)
        if (worker->settings->chosen[job])
            worker->matched[job] = run_job(&jobs[job], &run);
    stream_close(run.stream);
    return NULL;
}

/* Returns whether the result is acceptable. */
static bool print_result(const struct device *device, enum job_id job, bool matched)
{
    const char *verdict = matched ? "matches the CPU reference" : "WRONG RESULT";
    printf("  %-11s %s\n", jobs[job].name, device->executes_kernels ? verdict : "ran, unverified");
    return matched || !device->executes_kernels;
}

static bool run_clean(const struct settings *settings, const struct device *device)
{
    struct worker workers[MAX_THREADS];
    for (uint32_t i = 0; i < settings->threads; i++) {
        workers[i] = (struct worker){.settings = settings, .index = i};
        const int error = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        if (error)
            fail("cannot start a thread: %s", strerror(error));
    }
    for (uint32_t i = 0; i < settings->threads; i++)
        pthread_join(workers[i].thread, NULL);

    bool passed = true;
    for (enum job_id job = 0; job < JOB_COUNT; job++) {
        bool matched = true;
        for (uint32_t i = 0; i < settings->threads; i++)
            matched &= workers[i].matched[job];
        if (settings->chosen[job])
            passed &= print_result(device, job, matched);
    }
    return passed;
}

/* Alone, since another thread's synchronize could happen to order what the fault leaves open. */
static bool run_planted(const struct settings *settings, const struct device *device)
{
    const struct planted_fault *fault = &faults[settings->fault];
    printf("suite: planting %s. %s\n", fault->name, fault->description);
    struct run run = open_run(settings, 0, fault->stream);
    run.fault = settings->fault;
    const bool matched = run_job(&jobs[fault->job], &run);
    stream_close(run.stream);
    return print_result(device, fault->job, matched);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout); /* keeps its place among the checker's reports in a pipe */
    const struct settings settings = settings_parse(argc, argv);
    const struct device device = device_open();
    printf("suite: %s build, threads %u, rows %u, seed %u, on %s\n", device.default_stream,
           settings.threads, settings.rows, settings.seed, device.name);
    if (!device.executes_kernels)
        printf("suite: the stand-in executes no device code, so kernel results go unverified\n");

    bool passed = run_clean(&settings, &device);
    if (settings.fault)
        passed &= run_planted(&settings, &device);
    device_close();
    return passed ? STATUS_OK : STATUS_WRONG_RESULT;
}
