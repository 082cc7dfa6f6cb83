/* The suite's tables and its command line. */
#pragma once

#include "kernels/suite.h"

enum job_id {
#define JOB(function, ...) JOB_##function,
#include "kernels/jobs.def"
#undef JOB
    JOB_COUNT
};

struct job {
    bool (*check)(struct run *run);
    const char *name;
    bool one_stream;
    const char *description;
};

struct planted_fault {
    const char *name;
    enum job_id job;
    enum stream_kind stream;
    const char *finding, *description;
};

extern const struct job jobs[JOB_COUNT];
extern const struct planted_fault faults[FAULT_END];

enum { MAX_THREADS = 64 };

struct settings {
    bool chosen[JOB_COUNT];
    enum fault fault;
    uint32_t threads, rows, seed;
};

/* Exits after --help or bad usage. */
struct settings settings_parse(int argc, char **argv);
