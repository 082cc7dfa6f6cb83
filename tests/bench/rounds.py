"""Lets a Python loop take its rounds from the input, as loops_main.cu does for compiled ones."""

import os
import resource
import sys
import time


def time_round(loop, steps):
    start = time.perf_counter_ns()
    loop(steps)
    elapsed = time.perf_counter_ns() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print("round", elapsed / steps, peak, flush=True)


def serve(loop, warm_up_steps):
    """Times `loop(STEPS)` once for each line of input, which may name a CPU to move to."""
    time_round(loop, warm_up_steps)
    for line in sys.stdin:
        if line.strip():
            os.sched_setaffinity(0, [int(line)])
        time_round(loop, int(sys.argv[-1]))
