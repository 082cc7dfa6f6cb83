"""One stream copies some tensors while another runs operators that only read them.

The operators' kernels declare an input as non-const, or take structs whose unset parts may keep
the pointers of the copies.
"""

import torch
from torch.nn import functional
from torch_common import show, side_stream

indexes = torch.randint(1, 100, (5, 10, 5)).cuda()
table = torch.randn(100, 128).cuda()
volume, grid = torch.randn(2, 3, 4, 5, 6).cuda(), torch.rand(2, 4, 4, 4, 3).cuda()
operators = [
    lambda: functional.embedding(indexes, table),
    lambda: table[:, :16].view(10, 10, 16).topk(3, dim=1).values,
    lambda: functional.grid_sample(volume, grid, align_corners=False),
    lambda: torch.gcd(indexes[:, :1], indexes[0]),
]
copier, worker = side_stream(), side_stream()
copies, outputs = [], []

for operator in operators * 2:
    with torch.cuda.stream(copier):
        copies += [each.clone() for each in (indexes, table, volume, grid)]
    with torch.cuda.stream(worker):
        outputs.append(operator())

torch.cuda.synchronize()
show("outputs", *outputs)
