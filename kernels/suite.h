/* What the suite's two halves share. host/ makes the input and checks the output in plain C;
 * gpu/ holds every CUDA call, and is compiled once for each default stream. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum status { STATUS_OK, STATUS_WRONG_RESULT, STATUS_USAGE, STATUS_FAILURE };

enum stream_kind { STREAM_DEFAULT, STREAM_BLOCKING, STREAM_NON_BLOCKING, STREAM_KINDS };

enum fault {
    FAULT_NONE,
#define FAULT(constant, ...) FAULT_##constant,
#include "kernels/faults.def"
#undef FAULT
    FAULT_END
};

/* One thread's turn at the jobs. */
struct run {
    struct CUstream_st *stream; /* a cudaStream_t */
    enum fault fault;
    uint32_t rows;
    uint64_t random;
};

/* Each returns false if the GPU's result differs from the reference. */
#define JOB(function, ...) bool check_##function(struct run *run);
#include "kernels/jobs.def"
#undef JOB

struct device {
    char name[256];
    const char *default_stream; /* what this build means by stream 0 */
    bool executes_kernels;
};

struct device device_open(void);
void device_close(void);

struct CUstream_st *stream_open(enum stream_kind kind);
void stream_close(struct CUstream_st *stream);

/* Prints the message and exits with STATUS_FAILURE. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);

#ifdef __cplusplus
}
#endif
