/* What was settled when the checker started in this process (process/start.c). That happens at the
 * first CUDA call, which may come before any constructor. Only fork undoes it, since calls also
 * come after main. */
#pragma once

#include "src/options/options.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

struct checker {
    atomic_bool started;   /* the other members are valid from then on */
    bool needs_operations; /* a check beyond wrong-stream is on, or an intrusive mode */
    bool intrusive;
    bool inherited;      /* it had started in a process that this one was forked from */
    pthread_once_t once; /* for its start in this process */
    pid_t process;       /* a vfork child shares our memory, but is not being checked */
    struct options options;
};

extern struct checker checker;

static inline bool checker_is_started(void)
{
    return atomic_load_explicit(&checker.started, memory_order_acquire);
}
