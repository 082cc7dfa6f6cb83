"""Matrix products of each precision on two streams, which share inputs and split outputs."""

import torch
from torch_common import show, side_stream
from workload import chosen_fault

SIZE, HALF = 512, 256

fault = chosen_fault("rows-overlap", "input-overwritten")
torch.backends.cuda.matmul.allow_tf32 = True
main = torch.cuda.current_stream()

for dtype in (torch.float16, torch.bfloat16, torch.float32):
    x, weight, out = (torch.randn(SIZE, SIZE, device="cuda", dtype=dtype) for _ in range(3))
    bias = torch.randn(SIZE, device="cuda", dtype=dtype)
    side = side_stream()
    # planted: rows-overlap, planted: input-overwritten
    torch.mm(x[:HALF], weight, out=out[:HALF])
    with torch.cuda.stream(side):
        first = HALF - 8 if fault == "rows-overlap" else HALF
        # planted: rows-overlap
        torch.addmm(bias, x[first:], weight, out=out[first:])
        last = HALF - 1 if fault == "input-overwritten" else HALF
        # planted: input-overwritten
        x[last:].zero_()
    main.wait_stream(side)
    show(str(dtype), out.float())
