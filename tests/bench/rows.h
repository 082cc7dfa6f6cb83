/* What the benchmark measures, and the target for each figure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum variant {
    BARE,
    CHECKED,
    DEFAULT_CHECKS,
    EXACT,
    CALLBACK,
    BLOCKING,
    MEMCHECK,
    TORCH_SANITIZER,
    VARIANT_COUNT
};
#define PEER(variant) (1U << (variant))

enum subject {
    STATIC_LOOP, /* a loop in loops.h, linked with the static runtime */
    SHARED_LOOP,
    PYTHON_LOOP,    /* `loop` is a script in this folder, with any arguments before the steps */
    KERNEL_SUITE,   /* a process for each round, like the rest */
    PYTHON_WARM_UP, /* a PYTHON_LOOP of which only the warm-up is timed */
    NO_CUDA_PROGRAM,
};

enum target {
    ADDED_NS,      /* the checked time less the bare time is at most `limit` */
    RATIO,         /* the checked time over the bare time is at most `limit` */
    OVER_DEFAULT,  /* the checked time over that with no options is at most `limit` */
    BEAT_MEMCHECK, /* the checked time is at most memcheck's */
    BEAT_EXACT,    /* the checked time is at most that under --exact */
    FLAT,          /* neither time per step nor memory grows with the number of steps */
};

/* Fresh processes are started for each set, since memory layout biases all the rounds of one. */
struct effort {
    int sets, rounds;
};

struct row {
    const char *name, *title;
    const char *loop;
    long steps;
    enum subject subject;
    enum target target;
    double limit;
    const char *module;   /* that a Python loop needs */
    const char *options;  /* for the checker; NULL for none */
    struct effort effort; /* if the usual one leaves its verdict to chance */
    unsigned peers;
    bool needs_gpu;
    bool has_finding;
    bool is_threaded; /* and so not pinned to one CPU */
};

extern const struct row rows[];
extern const size_t row_count;
