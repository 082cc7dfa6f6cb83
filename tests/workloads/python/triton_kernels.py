"""Triton kernels that feed each other on a created stream."""

import torch
import triton
import triton.language as tl
from torch_common import show
from workload import chosen_fault

ROWS = 64
COLUMNS = 256


@triton.jit
def scale(values, factor, width: tl.constexpr):
    row = values + tl.program_id(0) * width + tl.arange(0, width)
    tl.store(row, tl.load(row) * factor)


@triton.jit
def softmax(inputs, outputs, width: tl.constexpr):
    offsets = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(inputs + offsets)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(outputs + offsets, powers / tl.sum(powers, axis=0))


fault = chosen_fault("wrong-stream")

with torch.cuda.stream(torch.cuda.Stream()):
    scores = torch.randn(ROWS, COLUMNS).cuda()
    weights = torch.empty_like(scores)
    for _ in range(3):
        scale[(ROWS,)](scores, 1.5, COLUMNS)
        softmax[(ROWS,)](scores, weights, COLUMNS)
    show("weights", weights)

if fault:
    # planted: wrong-stream
    scale[(ROWS,)](weights, 1.5, COLUMNS)
torch.cuda.synchronize()
