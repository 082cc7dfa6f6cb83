/* Shared by the host programs. They are built per-thread and checked with --expect=per-thread.
 * Each prints what it observes, so that a test can compare runs with and without the checker. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The legacy stream when FAULT is set, else the per-thread one. The handles are CUDA's. */
#define CHOSEN_STREAM ((struct CUstream_st *)(getenv("FAULT") ? 0x1L : 0x2L))

/* For a function that a test looks for in a backtrace. */
#define OWN_FRAME __attribute__((noinline))

/* Ends the program unless a call gives 0, which means success to CUDA and POSIX alike. */
#define MUST(call) must((int)(call), #call)

static inline void must(int result, const char *call)
{
    if (result != 0) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(EXIT_FAILURE);
    }
}

enum { BUFFER_BYTES = 256, FILL_BYTE = 42 };

/* Each of these fills device memory on CHOSEN_STREAM, reads it back and prints it. */
void fill_with_runtime(void);
void fill_with_driver(void);

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

/* Runs the scenario that argv[1] names. The list ends with a null name. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (; argc > 1 && scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, argv[1]) == 0) {
            scenarios->run(argv + 2);
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO [ARGUMENT...]\n", argv[0]);
    return 2;
}
