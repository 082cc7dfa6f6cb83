"""Usage: torch_loop.py STEPS

A step is one small PyTorch operation.
"""

import rounds
import torch

OPERATIONS_PER_PASS = 4

values = torch.randn(1024, device="cuda")


def loop(steps):
    for _ in range(steps // OPERATIONS_PER_PASS):
        result = (values + values).relu()
        result.mul_(values)
        result.sum()
    torch.cuda.synchronize()


rounds.serve(loop, warm_up_steps=256)
