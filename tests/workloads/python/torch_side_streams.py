"""Hands tensors to a side stream and back, with wait_stream and record_stream."""

import torch
from torch_common import show, side_stream
from workload import chosen_fault

ELEMENTS = 1 << 20

fault = chosen_fault("no-wait-stream", "no-record-stream")
main = torch.cuda.current_stream()
total = torch.zeros(ELEMENTS, device="cuda")
side = side_stream()

for step in range(4):
    # planted: no-wait-stream
    values = torch.full((ELEMENTS,), float(step), device="cuda")
    if fault != "no-wait-stream":
        side.wait_stream(main)
    with torch.cuda.stream(side):
        squares = values.square()
    if fault != "no-record-stream":
        values.record_stream(side)
    del values

    # Without record_stream, the allocator hands out the block that the side stream still reads.
    # planted: no-record-stream
    ones = torch.ones(ELEMENTS, device="cuda")
    main.wait_stream(side)
    total.addcmul_(squares, ones)
    squares.record_stream(main)
    del squares, ones

show("total", total)
