/* Hands the CPU's touches of guarded pages to the engine, with their backtraces. */
#pragma once

#include "interpose/intrusive/guard/cpu.h"
#include "interpose/intrusive/guard/lock.h"

enum touch_outcome {
    TOUCH_HARMLESS, /* no unfinished work uses the bytes, or CUDA itself touches them */
    TOUCH_JUDGED,
    TOUCH_FOLLOWED, /* the verdict waits for the next touch */
};

/* Whether this thread is running the checker's code, or the driver's. Its touches are not the
 * program's then, and it may hold any lock. */
bool touches_are_own(void);

/* Neither may be called if touches_are_own. The first is for the handler of a fault, and reports
 * with `mask`, the signals that the program had blocked. */
enum touch_outcome touches_judge_fault(struct host_touch touch, const ucontext_t *context,
                                       signal_mask mask);
void touches_judge_call(const char *function, struct address_range bytes, bool writes);
