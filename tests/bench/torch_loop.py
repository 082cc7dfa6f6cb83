"""Usage: torch_loop.py STEPS

A loop of small PyTorch operations, which takes its rounds from the input as loops_main.cu does.
"""

import os
import resource
import sys
import time

import torch

OPERATIONS_PER_PASS = 4
WARM_UP_STEPS = 256


def time_round(values, steps):
    start = time.perf_counter_ns()
    for _ in range(steps // OPERATIONS_PER_PASS):
        result = (values + values).relu()
        result.mul_(values)
        result.sum()
    torch.cuda.synchronize()
    elapsed = time.perf_counter_ns() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print("round", elapsed / steps, peak, flush=True)


def main():
    steps = int(sys.argv[1])
    values = torch.randn(1024, device="cuda")
    time_round(values, WARM_UP_STEPS)
    for line in sys.stdin:
        if line.strip():
            os.sched_setaffinity(0, [int(line)])
        time_round(values, steps)


if __name__ == "__main__":
    main()
